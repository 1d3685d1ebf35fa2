use motenet_core::model::*;

use super::*;

const DIGIT: Shape = Shape::image(28, 28, 1);

fn parse(text: &str) -> Result<Recipe> {
    parse::recipe(Path::new("work/r.toml"), text.to_owned())
}

/// A recipe whose layers stand one to a line, from line 3.
fn with_layers(layers: &[&str]) -> String {
    format!("[model]\nlayers = [\n{}\n]\n", layers.join(",\n"))
}

#[test]
fn a_recipe_gives_the_same_model_as_the_constant_functions() {
    let layers = with_layers(&[
        r#"{ type = "conv", filters = 8, kernel = 5, stride = 2, padding = "valid" }"#,
        r#"{ type = "batch_norm" }, { type = "relu", name = "stem" }"#,
        r#"{ type = "depthwise", kernel = 3, dilation = 2, padding = "same", weights = "int8" }"#,
        r#"{ type = "add", with = "stem" }, { type = "max_pool", size = 2 }"#,
        r#"{ type = "average_pool", size = 2, stride = 1 }, { type = "tanh" }"#,
        r#"{ type = "global_average_pool" }, { type = "dropout", rate = 0.25 }"#,
        r#"{ type = "dense", units = 10 }"#,
    ]);
    let recipe = parse(&format!("{layers}[export]\nweights = \"int4\"")).unwrap();
    #[rustfmt::skip]
    let expected = [
        conv(8, 5).stride(2), batch_norm(), relu(),
        depthwise(3).dilation(2).same().weights(Format::Int8), add(3), max_pool(2),
        average_pool(2).stride(1), tanh(), global_average_pool(), dropout(0.25), dense(10),
    ];
    let expected = Model::new(DIGIT, &expected).weights(Format::Int4);
    assert_eq!(recipe.graph(DIGIT).unwrap().model(), expected);
}

#[test]
fn windows_on_a_signal_have_only_a_width() {
    let layers =
        [r#"{ type = "conv", filters = 4, kernel = 5 }"#, r#"{ type = "max_pool", size = 2 }"#];
    let graph = parse(&with_layers(&layers)).unwrap().graph(Shape::signal(40, 3));
    assert_eq!(graph.unwrap().shapes()[2], Shape::signal(18, 4));
}

#[test]
fn a_data_path_is_relative_to_the_recipe_unless_it_is_bundled() {
    for (given, expected) in [("iris.csv", "work/iris.csv"), ("mnist", "mnist")] {
        let recipe = parse(&format!("[data]\npath = {given:?}\n{}", with_layers(&[])));
        assert_eq!(recipe.unwrap().data.path, Path::new(expected));
    }
}

#[test]
fn every_built_in_recipe_reads_back_from_its_toml() {
    for name in BUILT_IN {
        let recipe = Recipe::built_in(name).unwrap();
        let heading = ["a name with\nlines = 2\r".to_owned()];
        let read = parse(&recipe.to_toml(DIGIT, &heading).unwrap()).unwrap();
        assert_eq!(read.graph(DIGIT).unwrap(), recipe.graph(DIGIT).unwrap());
        assert_eq!((read.data, read.train), (recipe.data, recipe.train), "{name}");
    }
}

#[test]
fn a_fault_is_placed_on_its_line_with_the_likely_fix() {
    let second = |layer: &str| with_layers(&[r#"{ type = "max_pool", size = 7 }"#, layer]);
    let train = |line: &str| format!("[train]\nepochs = 1\n{line}\n{}", with_layers(&[]));
    let cases = [
        (second(r#"{ type = "conv", filter = 8, kernel = 3 }"#), 4, "mean `filters`?"),
        (second(r#"{ type = "conv2d" }"#), 4, "mean `conv`?"),
        (second(r#"{ type = "softmax" }"#), 4, "remove it"),
        (second(r#"{ type = "dense" }"#), 4, "needs `units`"),
        (second(r#"{ type = "dense", units = -1 }"#), 4, "a whole number"),
        (second(r#"{ type = "dense", units = 1000000000 }"#), 4, "fewer units"),
        (second(r#"{ type = "dense", units = 2, weights = "f32" }"#), 4, "wholly"),
        (second(r#"{ type = "conv", filters = 8, kernel = 5 }"#), 4, "input is only 4x4"),
        (second(r#"{ type = "max_pool", size = 2, padding = "SAME" }"#), 4, "mean `same`?"),
        (second(r#"{ type = "add", with = "inptu" }"#), 4, "mean `input`?"),
        (second(r#"{ type = "add", with = "input" }"#), 4, "matching shapes"),
        (second(r#"{ type = relu }"#), 4, "quoted"),
        (with_layers(&[]), 2, "from 1 to"),
        (train("lr = 0.1"), 3, "mean `learning_rate`?"),
        (train("optimiser = \"sgd\""), 3, "mean `optimizer`?"),
        (train("optimizer = \"adagrad\""), 3, "adam"),
        (train("batch = 0"), 3, "`batch` must be"),
        (train("steps = 5"), 3, "keep one"),
        (train("[data]\nwindow = 0"), 4, "`window`"),
        (train("[exports]"), 3, "mean `export`?"),
    ];
    for (text, line, words) in cases {
        let error = parse(&text).and_then(|recipe| recipe.graph(DIGIT)).unwrap_err();
        let error = error.to_string();
        assert!(error.starts_with(&format!("work/r.toml:{line}: ")), "{text}\n{error}");
        assert!(error.contains(words), "{error}");
    }
}
