use super::*;
use crate::array::{DType, Layout, Order};

fn file(dictionary: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(dictionary.len() as u16).to_le_bytes()[..], dictionary.as_bytes(), data].concat()
}

fn sample() -> Vec<u8> {
    file("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", &[0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6])
}

#[test]
fn the_header_is_laid_out_as_numpy_does() {
    let text = format!("{:117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }");
    assert_eq!(header_for(&Layout::new(DType::F32, &[3])).unwrap(), file(&text, &[]));
}

#[test]
fn other_writers_spellings_are_read() {
    let file = file("{\"shape\":(2L,3L),\"fortran_order\":True,\"descr\":\"u1\"}", &[0; 6]);
    let header = Header::read(&mut &file[..], Some(file.len())).unwrap();
    assert_eq!(header.layout, Layout::ordered(DType::U8, &[2, 3], Order::F));
}

#[test]
fn every_truncation_is_refused() {
    let whole = sample();
    for length in 0..whole.len() {
        for known in [Some(length), None] {
            let message = read(&whole[..length], known).unwrap_err().to_string();
            assert!(message.contains("truncated"), "{message}");
        }
    }
}

#[test]
fn an_impossible_claim_is_not_allocated() {
    let file = file("{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000, 1000000000), }", &[0; 8]);
    for known in [Some(file.len()), None] {
        let message = read(&file[..], known).unwrap_err().to_string();
        assert!(message.ends_with("needs 8000000000000000000 bytes of data, but it has 8"), "{message}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_whole() {
    const PIECES: &[u8] = b"{}()[]'\":, 0129L-<>|fiub\n\0\x93\xff";
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let mut damaged = sample();
        for _ in 0..random.usize(1..4) {
            let (at, piece) = (random.usize(..damaged.len()), PIECES[random.usize(..PIECES.len())]);
            match random.u8(..4) {
                0 => damaged.insert(at, piece),
                1 => drop(damaged.remove(at)),
                2 => damaged[at] = piece,
                _ => damaged[at] = random.u8(..),
            }
        }
        if let Ok(clean) = read(&damaged[..], random.bool().then_some(damaged.len())) {
            let header = Header::read(&mut &clean[..], Some(clean.len())).unwrap();
            assert!(!header.is_big_endian && header.length + header.data_length() == clean.len());
            accepted += 1;
        }
    }
    assert!((100..25_000).contains(&accepted), "{accepted} were accepted");
}
