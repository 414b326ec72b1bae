//! Counts, sorts, formats and parses generated words with the standard collections.
use std::collections::hash_map::DefaultHasher;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::fmt::Write;
use std::hash::BuildHasherDefault;

fn text(mut seed: u64) -> String {
    let mut text = String::new();
    for _ in 0..60_000 {
        seed = seed * 48271 % 2147483647;
        writeln!(text, "Wort{:x}é = {:>9.2}", seed % 9000, (seed % 100_003) as f64 / 7.0).unwrap();
    }
    text
}

fn totals(text: &str) -> Vec<(String, u64)> {
    // The default keys are random, and each run would probe differently.
    let mut totals: HashMap<String, u64, BuildHasherDefault<DefaultHasher>> = HashMap::default();
    for (word, value) in text.lines().filter_map(|line| line.split_once(" = ")) {
        *totals.entry(word.to_uppercase()).or_default() += value.trim().parse::<f64>().unwrap() as u64;
    }
    totals.into_iter().collect()
}

fn churn(totals: &[(String, u64)]) -> usize {
    let (mut tree, mut window, mut heap) = (BTreeMap::new(), VecDeque::new(), BinaryHeap::new());
    for (word, total) in totals.iter().cycle().take(40_000) {
        tree.insert(word.as_str(), total);
        window.push_back(word.as_str());
        heap.push(total);
        if window.len() > 2000 {
            tree.remove(window.pop_front().unwrap());
            heap.pop();
        }
    }
    tree.range("WORT4"..).count() + heap.into_sorted_vec().len()
}

fn main() {
    for seed in 1..6 {
        let text = text(seed);
        let mut words: Vec<&str> = text.split_whitespace().collect();
        words.sort_unstable();
        words.dedup();
        let mut totals = totals(&text);
        totals.sort_by_key(|entry| entry.1);
        println!("{} {}", words.len(), churn(&totals));
    }
}
