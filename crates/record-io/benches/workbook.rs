//! Writes or reads a table of generated tickets, for a tool such as `time -v` to measure.
//!
//! `cargo bench --bench workbook -- write FILE.xlsx [ROWS]`, or `-- read FILE`.

use std::error::Error;
use std::fs::File;
use std::path::Path;

use maskwright_record_io::{Cell, CellType, Input, InputOptions, TableCodec, WorkbookWriter};

fn write_tickets(path: &Path, row_count: u64) -> Result<(), Box<dyn Error>> {
    let header = ["id", "opened", "subject", "body", "customer", "refund"].map(Cell::from_text);
    let mut writer = WorkbookWriter::new(header.into(), &std::env::temp_dir())?;
    for index in 0..row_count {
        let hash = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let body = format!(
            "Hello, order {hash:x} arrived damaged after {} days, and the box was open. Please \
             send another one or refund the whole amount to my card. Regards, customer {index}",
            hash % 30
        );
        let cells = [
            Cell::from_text(format!("{index:07}")),
            Cell::new(format!("2021-03-{:02}", hash % 28 + 1), CellType::Temporal),
            Cell::from_text(format!("Order {}", hash % 100_000)),
            Cell::from_text(body),
            Cell::from_text(format!("Customer {index}")),
            Cell::new(format!("{}.{:02}", hash % 500, hash % 97), CellType::Number),
        ];
        // A run's rows pass through its journal.
        let row = TableCodec::Journal.encode_row(&cells);
        let cells = TableCodec::Journal
            .decode_row(&row)
            .ok_or("a malformed row")?;
        writer.write_row(&cells, index % 10 == 0)?;
    }
    Ok(writer.save(&File::create(path)?)?)
}

fn read_tickets(path: &Path) -> Result<(), Box<dyn Error>> {
    let options = InputOptions {
        text_columns: vec!["subject".to_owned(), "body".to_owned()],
        ..InputOptions::default()
    };
    let (mut input, mut record_count) = (Input::open(path, &options)?, 0);
    while let Some(record) = input.read_record()? {
        record.text?;
        record_count += 1;
    }
    println!("{record_count} records");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["write", path] => write_tickets(Path::new(path), 500_000),
        ["write", path, row_count] => write_tickets(Path::new(path), row_count.parse()?),
        ["read", path] => read_tickets(Path::new(path)),
        _ => {
            eprintln!("usage: workbook write FILE.xlsx [ROWS], or workbook read FILE");
            Ok(())
        }
    }
}
