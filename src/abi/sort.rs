/// The keys that one block ranks or selects from.
pub const SORT_TILE: usize = 4096;
/// The keys that one block sorts outright.
pub const SHORT_SORT_TILE: usize = 2048;
pub const DIGIT_BITS: usize = 8;

/// Turns the bits of a key into an unsigned number that rises in the wanted order.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Ranking {
    /// The sign bit, or 0 if the type has none.
    pub sign: u64,
    /// The bits of infinity, or 0 for integers.
    pub infinity: u64,
    /// All of the key's bits for a descending order, else 0.
    pub inversion: u64,
}

/// Contiguous rows of keys, and where each key first was in its row, as 32 bits.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Entries {
    pub keys: u64,
    /// May be 0: in a source, the keys have not moved yet; in a target, positions are not wanted.
    pub positions: u64,
    pub length: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SortArgs {
    pub source: Entries,
    pub target: Entries,
    pub ranking: Ranking,
    pub rows: u64,
    /// A radix pass's table of rows by digits by tiles: first counts of keys, then where in the row those keys go.
    pub table: u64,
    /// The tiles of one row.
    pub tiles: u32,
    /// Where a radix pass's digit starts. For a short sort, the logarithm of the padded length of a row.
    pub shift: u32,
    /// How many keys a selection keeps of each tile.
    pub kept: u32,
}
