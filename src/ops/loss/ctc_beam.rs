//! Prefix beam search (Hannun et al., 2014). All probabilities are logarithms.

use rustc_hash::FxHashMap;

const NEVER: f64 = f64::NEG_INFINITY;

fn log_add(one: f64, other: f64) -> f64 {
    let high = one.max(other);
    if high == NEVER { high } else { high + (-(one - other).abs()).exp().ln_1p() }
}

/// A label sequence: the number of the one that it extends, and its last label. `None` is the empty sequence.
type Prefix = Option<(usize, usize)>;

/// Numbers the sequences that have been in the beam. One that drops out and returns keeps its number.
#[derive(Default)]
struct Prefixes {
    all: Vec<Prefix>,
    numbers: FxHashMap<Prefix, usize>,
}

impl Prefixes {
    fn number(&mut self, prefix: Prefix) -> usize {
        *self.numbers.entry(prefix).or_insert_with(|| {
            self.all.push(prefix);
            self.all.len() - 1
        })
    }

    fn labels(&self, prefix: Prefix) -> Vec<i64> {
        let ancestry = std::iter::successors(prefix, |&(parent, _)| self.all[parent]);
        let mut labels: Vec<_> = ancestry.map(|(_, label)| label as i64).collect();
        labels.reverse();
        labels
    }
}

/// The probability of the paths that spell a prefix, by whether they end in a blank.
#[derive(Clone, Copy)]
struct Entry {
    prefix: Prefix,
    in_blank: f64,
    in_label: f64,
}

impl Entry {
    fn total(&self) -> f64 {
        log_add(self.in_blank, self.in_label)
    }
}

/// The likeliest label sequences with their probabilities, best first.
pub fn search<'a>(frames: impl Iterator<Item = &'a [f64]>, blank: usize, width: usize) -> Vec<(Vec<i64>, f64)> {
    let mut prefixes = Prefixes::default();
    let mut beam = vec![Entry { prefix: None, in_blank: 0.0, in_label: NEVER }];
    for frame in frames {
        let stay = |entry: &Entry| Entry {
            prefix: entry.prefix,
            in_blank: entry.total() + frame[blank],
            in_label: entry.prefix.map_or(NEVER, |(_, last)| entry.in_label + frame[last]),
        };
        let mut next: Vec<Entry> = beam.iter().map(stay).collect();
        let places: FxHashMap<Prefix, usize> = beam.iter().map(|entry| entry.prefix).zip(0..).collect();
        for entry in &beam {
            let parent = prefixes.number(entry.prefix);
            let total = entry.total();
            for label in (0..frame.len()).filter(|&label| label != blank) {
                // A repeated label is a new one only after a blank.
                let is_repeat = entry.prefix.is_some_and(|(_, last)| last == label);
                let in_label = frame[label] + if is_repeat { entry.in_blank } else { total };
                let prefix = Some((parent, label));
                match places.get(&prefix) {
                    Some(&place) => next[place].in_label = log_add(next[place].in_label, in_label),
                    None => next.push(Entry { prefix, in_blank: NEVER, in_label }),
                }
            }
        }
        let mut ranked: Vec<_> = next.into_iter().map(|entry| (entry.total(), entry)).collect();
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        beam = ranked.into_iter().take(width).map(|(_, entry)| entry).collect();
    }
    beam.iter().map(|entry| (prefixes.labels(entry.prefix), entry.total())).collect()
}
