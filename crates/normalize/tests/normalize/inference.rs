use maskwright_normalize::jiff::civil::date;
use maskwright_normalize::{Conventions, DateOrder, DecimalMark, Evidence, find_document_date};

use crate::{assert_table, create_conventions, join};

#[test]
fn the_text_fills_unset_conventions() {
    let table = "
        25/12/2018 and 03/04/2021 cost 12,50 => Some(Dmy) Some(Comma)
        12/25/18: $4.75 => Some(Mdy) Some(Point)
        25/12/2018, 12/25/2018, 12,50 and 4.75 => None None
        2018-12-25, 03/04/2021, 1.234, items 1,2, scored 15/10 => None None";
    assert_table(table, |text| {
        let conventions = create_conventions().with_text_evidence(text);
        format!(
            "{:?} {:?}",
            conventions.date_order, conventions.decimal_mark
        )
    });
    let explicit = Conventions {
        date_order: "MDY".parse().ok(),
        ..create_conventions()
    };
    assert_eq!(
        explicit.with_text_evidence("25/12/2018").date_order,
        Some(DateOrder::Mdy)
    );
}

#[test]
fn examples_fill_unset_conventions_unless_they_conflict() {
    let mut evidence = Evidence::default();
    evidence.add_date_example("Paid 03/04/2021", date(2021, 4, 3));
    evidence.add_date_example("Paid 05/05/2021", date(2021, 5, 5));
    evidence.add_number_example("Total 1.234", &1234.into());
    evidence.add_number_example("Total 12", &12.into());
    let conventions = create_conventions().with_evidence(&evidence);
    assert_eq!(conventions.date_order, Some(DateOrder::Dmy));
    assert_eq!(conventions.decimal_mark, Some(DecimalMark::Comma));

    evidence.add_date_example("Paid 03/04/21", date(2021, 3, 4));
    evidence.add_number_example("Total 4.75", &"4.75".parse().unwrap());
    assert_eq!(
        create_conventions().with_evidence(&evidence),
        create_conventions()
    );
}

#[test]
fn only_a_header_or_a_statement_dates_a_document() {
    let table = r"
        From: Ana\nDate: Wed, 6 Mar 2024 14:30:00 +0100\n\nSee you tomorrow. => 2024-03-06
        Sent: Wednesday, March 6, 2024 2:30 PM => 2024-03-06
        日期：2024年3月6日\n明天见 => 2024-03-06
        New York, March 6, 2024\n\nDear Ana, => 2024-03-06
        Acme Ltd\n1 High St\n\n6 March 2024\n\nDear Ana, => 2024-03-06
        Hello. Today is Wednesday, 2024-03-06. => 2024-03-06
        你好，今天是2024年3月6日 => 2024-03-06
        We met on March 6, 2024.\nSee you tomorrow. =>
        Due date: March 6, 2024 =>
        Check-in:\nMarch 6, 2024\nThanks =>
        Ana Silva\nDate of birth\nMarch 6, 1984\nSee you tomorrow =>
        Date: 03/04/2021 =>
        See you tomorrow.\n-----Original Message-----\nSent: March 6, 2024 =>";
    assert_table(table, |text| {
        join(find_document_date(text, &create_conventions()), "")
    });
}
