//! Random generators.

use crate::compute::random::Generator;
use crate::jni::declare::natives;
use crate::jni::handle::{Handle, java_owned};
use crate::jni::pointer::pointer_classes;

pointer_classes! {
    OpaqueGenerator = "org/nd4j/nativeblas/OpaqueRandomGenerator", ();
}
java_owned!(Generator as OpaqueGenerator, "random generator");

pub type Random = Handle<Generator>;

natives! { NATIVES:
    Exception {
        fn createRandomGenerator(root: i64, node: i64) -> Random = Ok(Random::new(Generator::new(root, node)));
        fn setRandomGeneratorStates(random: Random, root: i64, node: i64) =
            random.set(|state| *state = Generator::new(root, node));
        fn getRandomGeneratorRootState(random: Random) -> i64 = random.get(|state| state.root as i64);
        fn getRandomGeneratorNodeState(random: Random) -> i64 = random.get(|state| state.node as i64);
        fn getRandomGeneratorNextFloat(random: Random) -> f32 = random.set(|state| state.next(Generator::float));
        fn getRandomGeneratorNextDouble(random: Random) -> f64 =
            random.set(|state| state.next(Generator::float).into());
        fn getRandomGeneratorNextInt(random: Random) -> i32 = random.set(|state| state.next(Generator::int));
        fn getRandomGeneratorNextLong(random: Random) -> i64 = random.set(|state| state.next(Generator::long));
        fn getRandomGeneratorRelativeFloat(random: Random, index: i64) -> f32 =
            random.get(|state| state.float(index as u64));
        fn getRandomGeneratorRelativeDouble(random: Random, index: i64) -> f64 =
            random.get(|state| state.float(index as u64).into());
        fn getRandomGeneratorRelativeInt(random: Random, index: i64) -> i32 =
            random.get(|state| state.int(index as u64));
        fn getRandomGeneratorRelativeLong(random: Random, index: i64) -> i64 =
            random.get(|state| state.long(index as u64));
    }
    Log {
        fn deleteRandomGenerator(random: Random) = random.delete();
    }
}
