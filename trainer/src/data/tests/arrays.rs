use motenet_core::meaning::{Source, Task};
use motenet_core::model::Element;
use zip::write::SimpleFileOptions;

use super::*;
use crate::data::{Values, mnist, npy};

fn npy_file(descr: &str, fortran: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'shape': ({shape}), 'fortran_order': {fortran}, 'descr': '{descr}'}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
        .concat()
}

fn idx_file(code: u8, dims: &[u32], values: &[u8]) -> Vec<u8> {
    let sizes = dims.iter().flat_map(|dim| dim.to_be_bytes());
    [0, 0, code, dims.len() as u8].into_iter().chain(sizes).chain(values.iter().copied()).collect()
}

#[test]
fn the_bundled_set_is_mnist() {
    let data = mnist();
    let sizes = [&data.train, &data.validation, &data.test].map(Samples::len);
    assert_eq!(sizes, [55_000, 5_000, 10_000]);
    let first = |samples: &Samples| samples.select(0..5).targets;
    assert_eq!(first(&data.validation), Targets::Classes(vec![5, 0, 4, 1, 9]));
    assert_eq!(first(&data.test), Targets::Classes(vec![7, 2, 1, 0, 4]));
    assert!(data.train.select(0..1).values == mnist::training().select([5000]).values);
}

#[test]
fn npy_types_and_orders_give_the_same_numbers() {
    let folder = Scratch::new();
    let numbers = [-1i8, 2, -3, 4, 5, 6];
    let file = |descr, fortran, values: &[u8]| npy_file(descr, fortran, "2, 3", values);
    let files = [
        file("|i1", "False", &numbers.map(|n| n as u8)),
        file(">f4", "False", numbers.map(|n| f32::from(n).to_be_bytes()).as_flattened()),
        file("<f8", "False", numbers.map(|n| f64::from(n).to_le_bytes()).as_flattened()),
        file(">i8", "True", [-1i64, 4, 2, 5, -3, 6].map(i64::to_be_bytes).as_flattened()),
    ];
    for file in files {
        let array = npy::read(&folder.write("a.npy", file)).unwrap();
        assert_eq!(array.dims, [2, 3]);
        assert_eq!(Vec::from_iter((0..6).map(|at| array.number(at))), numbers.map(f64::from));
    }
}

#[test]
fn python_2s_long_sizes_are_read_and_bounded() {
    let folder = Scratch::new();
    let read =
        |shape| npy::read(&folder.write("a.npy", npy_file("|u1", "False", shape, &[7; 400])));
    assert_eq!(read("200L, 2L").unwrap().dims, [200, 2]);
    assert_refused(read("4294967296L, 4294967296L"), "limit of 2 GiB");
}

#[test]
fn tensors_are_read_as_written_and_never_rescaled() {
    let folder = Scratch::new();
    let path = folder.path().join("t.npy");
    let bytes = [0, 1, 2, 127, 128, 255];
    npy::write(&path, &[1, 2, 3], Element::U8, &bytes).unwrap();
    let read = |shape, element| npy::read_tensors(&path, shape, element);
    assert_eq!(read(Shape::signal(2, 3), Element::U8).unwrap(), bytes);
    assert_refused(read(Shape::vector(6), Element::I8), "it holds 128, outside int8");
    assert_refused(read(Shape::vector(4), Element::U8), "its shape is [1, 2, 3]");
    assert_refused(read(Shape::signal(3, 2), Element::U8), "its channels come first");
    npy::write(&path, &[1], Element::F32, &f32::NAN.to_le_bytes()).unwrap();
    assert_refused(read(Shape::vector(1), Element::I8), "it holds floats");
    assert_refused(read(Shape::vector(1), Element::F32), "row 0, value 0 (counted from 0) is NaN");
}

#[test]
fn damaged_and_absurd_arrays_are_refused() {
    let folder = Scratch::new();
    folder.write("y.npy", npy_file("|u1", "False", "2,", &[0, 1]));
    let read = |file: Vec<u8>| load(&Schema::new(folder.write("x.npy", file)), 1);
    assert_refused(read(npy_file("|O", "False", "2,", b"pickle")), "Python objects");
    assert_refused(read(npy_file("<f4", "False", "4294967296, 4294967296", &[])), "limit of 2 GiB");
    assert_refused(read(npy_file("|u1", "False", &"(".repeat(900), &[])), "Python objects");
    assert_refused(read(b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF{".to_vec()), "header is damaged");
    assert_refused(read(npy_file("|u1", "False", "3, 1", &[1, 2, 3])), "2 labels for 3 inputs");
    assert_refused(read(idx_file(8, &[u32::MAX; 3], &[])), "limit of 2 GiB");
    assert_refused(read(idx_file(8, &[2, 3], &[0; 5])), "cut short");
    assert_refused(read(idx_file(8, &[2, 0], &[])), "is empty");
    let bomb = [gzip(&idx_file(8, &[1000, 1024, 1024], &[])), gzip(&[0; 1 << 20]).repeat(1000)];
    assert_refused(read(bomb.concat()), "unpacks to over 100 times");
    let whole = npy_file("<i2", "True", "2, 2", &[1; 8]);
    (0..whole.len()).for_each(|end| assert!(read(whole[..end].to_vec()).is_err()));
}

#[test]
fn numbered_arrays_are_not_taken_for_copies_of_one() {
    let folder = Scratch::new();
    for name in ["x_0.npy", "x_1.npy", "y_0.npy", "y_1.npy"] {
        folder.write(name, npy_file("|u1", "False", "4,", &[0, 1, 0, 1]));
    }
    assert_refused(load(&Schema::new(folder.path()), 1), "several data sets");
}

#[test]
fn idx_folders_keep_their_test_split_and_emnist_is_turned() {
    let picture: Vec<u8> = (0..=255).collect();
    for (prefix, test, second_pixel) in [("", "t10k", 1.0), ("emnist-letters-", "test", 16.0)] {
        let folder = Scratch::new();
        for (part, labels) in [("train", &[1, 2].repeat(10)), (test, &vec![2, 2, 1])] {
            let count = labels.len() as u32;
            let images = idx_file(8, &[count, 16, 16], &picture.repeat(labels.len()));
            folder.write(&format!("{prefix}{part}-images-idx3-ubyte.gz"), gzip(&images));
            let labels = idx_file(8, &[count], labels);
            folder.write(&format!("{prefix}{part}-labels.idx1-ubyte.gz"), labels);
        }
        let data = loaded(folder.path()).dataset;
        assert_eq!(data.interface.labels, ["1", "2"]);
        assert_eq!(data.interface.source, Source::Picture);
        assert_eq!((data.train.len(), data.validation.len()), (18, 2));
        assert_eq!(data.test.targets, Targets::Classes(vec![1, 1, 0]));
        assert_eq!(data.test.values.get(1), second_pixel);
        let again = load_for(&folder.path(), &data.interface, data.test.shape).unwrap();
        assert_eq!((again.values, again.targets), (data.test.values, data.test.targets));
    }
}

#[test]
fn an_npz_may_hold_names_one_hot_rows_or_quantities() {
    let folder = Scratch::new();
    let read = |answers: Vec<u8>| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let planes = [[9; 25], [99; 25], [199; 25]].concat().repeat(4);
        let planes = npy_file("|u1", "False", "4, 3, 5, 5", &planes);
        for (name, bytes) in [("X.npy", planes), ("labels.npy", answers)] {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(&bytes).unwrap();
        }
        loaded(folder.write("set.npz", archive.finish().unwrap().into_inner())).dataset
    };
    let names = "no\0yesno\0yes".chars().flat_map(|letter| u32::from(letter).to_le_bytes());
    let data = read(npy_file("<U3", "False", "4,", &Vec::from_iter(names)));
    assert_eq!(data.interface.labels, ["no", "yes"]);
    assert_eq!(data.test.shape, Shape::image(5, 5, 3));
    assert_eq!(data.test.values, Values::Bytes([9, 99, 199].repeat(50)));
    let data = read(npy_file("|b1", "False", "4, 3", &[0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0]));
    assert_eq!(data.interface.labels, ["0", "2"]);
    let data = read(npy_file("|u1", "False", "4, 2", &[1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!((data.interface.task, data.interface.output_scaling.len()), (Task::Regress, 2));
}

#[test]
fn a_failed_download_is_named() {
    for (bytes, cause) in [
        (&b""[..], "it is empty"),
        (b"<!DOCTYPE html><p>404", "it is a web page"),
        (b"Not Found", "it is damaged"),
    ] {
        let folder = Scratch::new();
        for part in ["train", "t10k"] {
            folder
                .write(&format!("{part}-images-idx3-ubyte.gz"), idx_file(8, &[4, 2, 2], &[7; 16]));
            folder.write(&format!("{part}-labels-idx1-ubyte.gz"), idx_file(8, &[4], &[0, 1, 0, 1]));
        }
        folder.write("train-images-idx3-ubyte.gz", bytes);
        assert_refused(
            load(&Schema::new(folder.path()), 1),
            &format!("train-images-idx3-ubyte.gz: {cause}"),
        );
    }
}
