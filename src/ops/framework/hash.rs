//! The hash by which Java names a custom op. Saved SameDiff graphs hold it, so it can never change.

const MULTIPLIER: u64 = 7_664_345_821_815_920_749;

const TABLE: [u64; 256] = {
    let mut table = [0; 256];
    let mut state = 0x544B_2FBA_CAAF_1684_u64;
    let mut round = 0;
    while round < 256 * 31 {
        state ^= state >> 7;
        state ^= state << 11;
        state ^= state >> 10;
        table[round / 31] = state;
        round += 1;
    }
    table
};

/// ND4J lists this name and its synonyms, which are those of control flow, under the hash -1.
const UNHASHED: &str = "Scope";

pub fn of(name: &str) -> i64 {
    if name == UNHASHED {
        return -1;
    }
    let mix = |hash: u64, byte: u8| hash.wrapping_mul(MULTIPLIER) ^ TABLE[usize::from(byte)];
    name.bytes().fold(0xBB40_E64D_A205_B064, |hash, byte| mix(mix(hash, byte), 0)) as i64
}

#[cfg(test)]
mod tests {
    #[test]
    fn hashes_are_nd4js() {
        assert_eq!(super::of("matmul"), -273_014_250_715_117_663);
        assert_eq!(super::of("Conv2D"), -1_637_140_380_760_460_323);
    }
}
