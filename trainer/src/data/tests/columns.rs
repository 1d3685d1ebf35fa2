//! What each column is taken for.

use motenet_core::meaning::{Task, Treatment};

use super::*;
use crate::data::{Layers, Missing, Reader, Values, inputs_for, load_as};

fn motor(row: usize) -> String {
    let mode = ["eco", "boost", "Eco", "idle"][row % 4];
    format!("{},{mode},{},{}", noise(row, 0), ["no", "yes"][row % 3 / 2], noise(row, 1))
}

#[test]
fn words_become_channels_with_pinned_codes() {
    let loaded = table(generated("load,mode,fan,amps", 60, motor)).unwrap();
    let interface = &loaded.dataset.interface;
    assert_eq!(interface.columns, ["load", "mode=boost", "mode=eco", "mode=idle", "fan"]);
    assert_eq!(loaded.schema.words["fan"], ["no", "yes"]);
    let folder = Scratch::new();
    let read = |text| inputs_for(&folder.write("new.csv", text), interface, Shape::vector(5));
    let expected = Values::Bytes(vec![7, 0, 0, 1, 1, 8, 1, 0, 0, 0]);
    assert_eq!(read("FAN,mode,load\nYes,idle,7\nno,Boost,8\n").unwrap().values, expected);
    assert_eq!(read("7,idle,yes\n8,boost,no\n").unwrap().values, expected);
    assert_told(&read("load,mode,fan\n1,turbo,no\n").unwrap().account, "row 2 (`turbo` in `mode`)");
    assert_refused(read("load,mode,fan\n1,eco,maybe\n"), "write no or yes");
}

#[test]
fn a_lone_column_of_words_before_the_last_is_a_question_that_old_recipes_pass() {
    let folder = Scratch::new();
    let text =
        generated("load,mode,amps", 60, |row| motor(row).replace(",no", "").replace(",yes", ""));
    let schema = Schema::new(folder.write("motor.csv", text));
    assert_refused(load(&schema, 1), "`--label`");
    let old = load_as(Reader::Recipe(Layers::Dense), &schema, 1).unwrap();
    assert_eq!(old.schema.label, ["mode"]);
    assert_eq!(old.account.warnings().count(), 1);
}

#[test]
fn values_must_bear_out_a_name() {
    let text = generated("id,index,T,pwm,date_code,depth,sample,tick,rpm", 80, |row| {
        let reading = |column| (500.0 + 40.0 * noise(row, column)).round();
        let (warming, pwm) = (20.0 + row as f32 / 8.0, 20 + 2 * row);
        format!(
            "{},{},{warming},{pwm},{},{} cm,{row},{},{}.5",
            noise(row, 0),
            reading(1),
            reading(2),
            noise(row, 3),
            7 * row,
            9 * pwm
        )
    });
    let loaded = table(text).unwrap();
    assert_eq!(loaded.schema.columns, ["id", "index", "T", "pwm", "date_code", "depth"]);
    assert_eq!(loaded.schema.ignore, ["sample", "tick"]);
    let folder = Scratch::new();
    let other = folder.write("mm.csv", "id,index,T,pwm,date_code,depth\n1,2,3,4,5,6 mm\n");
    assert_refused(inputs_for(&other, &loaded.dataset.interface, Shape::vector(6)), "is in mm");
}

#[test]
fn a_column_that_gives_the_answer_away_is_named() {
    let text = generated("a,b,c,wear,label,label_code", 120, |row| {
        let class = (1.5 + 1.49 * noise(row, 9)) as usize;
        let values = [0, 1, 2, 9].map(|column| noise(row, column).to_string()).join(",");
        format!("{values},{},{class}", ["ok", "worn", "broken"][class])
    });
    let loaded = table(text).unwrap();
    assert_told(&loaded.account, "`label_code` (it gives the answer away)");
    assert_told(&loaded.account, "`wear` gives the answer away");
    assert_eq!(loaded.schema.columns, ["a", "b", "c", "wear"]);
}

#[test]
fn few_gaps_are_dropped_and_many_are_filled() {
    let with_gaps = |every: usize| {
        let cell =
            |row: usize| if row % every == 1 { "n/a".into() } else { noise(row, 1).to_string() };
        table(generated("a,b,label", 100, |row| {
            format!("{},{},{}", noise(row, 0), cell(row), row % 2)
        }))
        .unwrap()
    };
    assert_refused(table("a,b,label\n1,2,\n3,4,\n"), "no row has a label in `label`");
    let few = with_gaps(33);
    assert_eq!(few.schema.missing, Some(Missing::Drop));
    assert_eq!(all_rows(&few.dataset).len(), 97);
    assert_told(&few.account, "3 rows dropped");
    let Loaded { dataset: Dataset { interface, .. }, account, .. } = with_gaps(3);
    assert_told(&account, "33 rows with a missing value");
    assert_eq!(interface.input_scaling[1].apply_as(interface.treatment(1), f32::NAN), 0.0);
}

#[test]
fn only_a_column_that_spans_decades_gets_a_logarithm() {
    let text = |answer: fn(f32) -> f32| {
        generated("lux,plain,y", 200, |row| {
            let lux = 10f32.powf(2.0 + 3.0 * noise(row, 0));
            format!("{lux},{},{}", 5.0 + noise(row, 1), answer(lux))
        })
    };
    let treatments = |answer| table(text(answer)).unwrap().dataset.interface.treatments;
    assert_eq!(treatments(f32::log10), [Treatment::LOGARITHM, Treatment(0)]);
    assert_eq!(treatments(|lux| lux / 7.0), []);
}

#[test]
fn a_table_may_name_several_quantities() {
    let folder = Scratch::new();
    let path = folder.write(
        "t.csv",
        generated("speed,a,tilt", 40, |row| format!("{row}.5,{},-{row}", noise(row, 0))),
    );
    let data = load(&Schema { label: vec!["tilt,speed".into()], ..Schema::new(&path) }, 1)
        .unwrap()
        .dataset;
    assert_eq!(data.interface.task, Task::Regress);
    assert_eq!(data.interface.labels, ["tilt", "speed"]);
    let all = load_for(&path, &data.interface, data.train.shape).unwrap();
    assert_eq!(all.select([3]).targets, Targets::Quantities(vec![-3.0, 3.5]));
}

#[test]
fn row_numbers_without_a_header_never_shift_the_inputs() {
    for header in ["a,b,c,y", ""] {
        let text = generated(header, 40, |row| {
            [0, 1, 2, 3].map(|at| (3.0 * noise(row, at)).to_string()).join(",")
        });
        let interface = table(text).unwrap().dataset.interface;
        let folder = Scratch::new();
        let read = |text| inputs_for(&folder.write("new.csv", text), &interface, Shape::vector(3));
        assert_refused(read("1,0.5,1,-1\n2,0.2,-1,1\n"), "may be row numbers");
        assert_eq!(
            read("1,2,3,9\n4,5,6,9\n").unwrap().values,
            Values::Bytes(vec![1, 2, 3, 4, 5, 6])
        );
    }
}

#[test]
fn a_key_with_no_effect_is_refused() {
    let folder = Scratch::new();
    let plain = Schema::new(folder.write("t.csv", generated("load,mode,fan,amps", 60, motor)));
    assert_refused(
        load(&Schema { size: Some([8, 8]), ..plain.clone() }, 1),
        "`size` has no effect",
    );
    assert_refused(
        load(&Schema { kind: Some(crate::data::Kind::Table), rate: Some(9.0), ..plain }, 1),
        "`rate` has no effect",
    );
    assert_refused(
        load(&Schema { group: Some("a".into()), ..Schema::new("mnist") }, 1),
        "`group` has no effect",
    );
}
