/// Draws a class for each sample of each row. A draw's classes are cut into parts, and some threads share each part.
#[repr(C)]
pub struct MultinomialArgs {
    /// `[rows, classes]`, contiguous, in the kernel's own type.
    pub logits: u64,
    /// `[rows, samples, parts]`: each part's highest score in that type, and the INT64 class that has it.
    pub scores: u64,
    pub picks: u64,
    pub root: u64,
    pub node: u64,
    pub rows: u64,
    pub samples: u64,
    pub classes: u64,
    pub parts: u64,
    pub part_length: u32,
    /// A power of two, and at most a warp.
    pub lanes: u32,
}
