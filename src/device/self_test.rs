//! Proves that a GPU runs our code, before Java sees it.

use super::kernel::argument_bytes;
use super::{Address, Context, Grid, Kernel, Modules};
use crate::abi::self_test::{SELF_TEST_SHARED, SelfTestArgs};
use crate::cuda::driver::{CuStream, query};
use crate::error::{Error, Result};

const SELF_TEST: Kernel<SelfTestArgs> = Kernel::new("self_test", "self_test").with_shared(SELF_TEST_SHARED);
const THREADS: usize = Grid::THREADS as usize;

/// Resolves a device symbol, runs a kernel that reads it, and reads both back.
///
/// With `tries_products`, returns whether a warpgroup also multiplies rightly on tensor cores. That rests on layouts in
/// shared memory and in registers which differ between generations, and which no compiler checks.
pub(super) fn run(context: &Context, stream: CuStream, tries_products: bool) -> Result<bool> {
    let (driver, mut modules) = (context.driver, Modules::default());
    let symbol = modules.global(context, "self_test", "self_test_seed")?;
    let call = modules.prepare(context, &SELF_TEST, Grid::of_blocks(1))?;
    let (mut seed, mut found) = ([0u32], [0u32; 2 * THREADS]);
    // SAFETY: each copy has the size of both its ends, and has finished when its target is looked at.
    unsafe {
        let download = |target: &mut [u32], source| {
            driver.cuMemcpyAsync(target.as_mut_ptr() as Address, source, size_of_val(target), stream)?;
            driver.cuStreamSynchronize(stream)
        };
        let results = query(|address| driver.cuMemAlloc(address, size_of_val(&found)))?;
        let args = SelfTestArgs { results, tries_products: tries_products.into() };
        call.launch::<()>(context, stream, argument_bytes(&args), &[])?;
        download(&mut seed, symbol)?;
        download(&mut found, results)?;
        driver.cuMemFree(results)?;
    }
    let (words, products) = found.split_at(THREADS);
    if seed != [0] && (0..Grid::THREADS).map(|lane| seed[0] ^ lane).eq(words.iter().copied()) {
        Ok(products == [1; THREADS])
    } else {
        Err(Error::Unavailable("a kernel gave wrong results".into()))
    }
}
