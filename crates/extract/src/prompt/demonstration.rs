//! Turns on other subjects, which show a model the forms of its answers.

pub(super) struct Demonstration {
    pub fields: &'static str,
    pub text: &'static str,
    pub answer: &'static str,
    /// A value that holds one of these, and is not in its record's text, was copied from here.
    pub names: &'static [&'static str],
}

/// Shows that a description says how much of the text to take.
pub(super) const EXTRACTION: Demonstration = Demonstration {
    fields: "- product (string): The product that the text asks about, without its size or colour",
    text: "do you still have the Trail Runner XL blue in stock this week?",
    answer: r#"{"product": "Trail Runner"}"#,
    names: &["Trail Runner", "The product that the text"],
};

/// JSON with absent values, and then answers to the reverse question: for lists, for Chinese, and for numbers and dates.
pub(super) const LABELS: [Demonstration; 3] = [
    Demonstration {
        fields: "- people (list of string): People\n\
                 - companies (list of string): Companies\n\
                 - rivers (list of string): Rivers\n\
                 - metals (list of string): Metals",
        text: "In 1894 Norvik Mining sent Ada Kole to dig for copper and tin. With Tom Ash and Li Wen she won the Brand Medal.",
        answer: "{\"people\": [\"Ada Kole\", \"Tom Ash\", \"Li Wen\"], \"companies\": [\"Norvik Mining\"], \"rivers\": [], \
                 \"metals\": [\"copper\", \"tin\"]}\n\
                 \"copper\" -> metals\n\"1894\" -> none\n\"Norvik Mining\" -> companies\n\
                 \"Brand Medal\" -> none\n\"Ada Kole\" -> people",
        names: &["Norvik", "Ada Kole", "Tom Ash", "Li Wen", "Brand Medal"],
    },
    Demonstration {
        fields: "- 付款人 (string or null)\n- 收款人 (string or null)\n- 时间 (string or null)",
        text: "帮我下周一给王芳转账",
        answer: "{\"付款人\": null, \"收款人\": \"王芳\", \"时间\": \"下周一\"}\n\
                 \"王芳\" -> 收款人\n\"帮我\" -> none\n\"下周一\" -> 时间",
        names: &["王芳"],
    },
    Demonstration {
        fields: "- sender (string or null)\n\
                 - due (date, in the words of the text or null)\n\
                 - boxes (integer or null)\n\
                 - pallets (integer or null)\n\
                 - recipient (string or null)",
        text: "please bring Mara Lind three pallets from Olsen Tools by the 9th of June, \
               we have waited 2 weeks",
        answer: "{\"sender\": \"Olsen Tools\", \"due\": \"the 9th of June\", \"boxes\": null, \
                 \"pallets\": 3, \"recipient\": \"Mara Lind\"}\n\
                 \"three\" -> pallets\n\"Olsen Tools\" -> sender\n\"2\" -> none\n\
                 \"the 9th of June\" -> due\n\"Mara Lind\" -> recipient",
        names: &["Mara Lind", "Olsen Tools"],
    },
];
