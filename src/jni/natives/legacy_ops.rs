//! The entry points of legacy ops. The tables of sub-arrays that Java passes are not needed: the axes say the same.

use crate::compute::random::Generator;
use crate::jni::arrays::Extras;
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::jni::pointer::{Longs, Pointers, Unused, Void};
use crate::ops::legacy::binary::{BROADCAST, BROADCAST_BOOL, PAIRWISE, PAIRWISE_BOOL, Pairing, SCALAR, SCALAR_BOOL};
use crate::ops::legacy::distances::{compare, compare_all};
use crate::ops::legacy::random::draw;
use crate::ops::legacy::reductions::{
    INDEX_REDUCE, REDUCE_BOOL, REDUCE_FLOAT, REDUCE_LONG, REDUCE_SAME, SUMMARY_STATS,
};
use crate::ops::legacy::transforms::{ANY, BOOL, FLOAT, SAME, STRICT};

type Launch = Unused<Pointers>;
type Tad = Unused<Longs>;
type Random = Handle<Generator, Void>;

natives! { NATIVES:
    LastError {
        fn execTransformStrict(_: Launch, op: i32, x: Operand, z: Operand, extras: Extras) =
            STRICT.transform(op, &x, &extras.0, &z);
        fn execTransformSame(_: Launch, op: i32, x: Operand, z: Operand, extras: Extras) =
            SAME.transform(op, &x, &extras.0, &z);
        fn execTransformAny(_: Launch, op: i32, x: Operand, z: Operand, extras: Extras) =
            ANY.transform(op, &x, &extras.0, &z);
        fn execTransformFloat(_: Launch, op: i32, x: Operand, z: Operand, extras: Extras) =
            FLOAT.transform(op, &x, &extras.0, &z);
        fn execTransformBool(_: Launch, op: i32, x: Operand, z: Operand, extras: Extras) =
            BOOL.transform(op, &x, &extras.0, &z);

        fn execPairwiseTransform(_: Launch, op: i32, x: Operand, y: Operand, z: Operand, extras: Extras) =
            PAIRWISE.combine(op, [&x, &y, &z], Pairing::Elements, &extras.0);
        fn execPairwiseTransformBool(_: Launch, op: i32, x: Operand, y: Operand, z: Operand, extras: Extras) =
            PAIRWISE_BOOL.combine(op, [&x, &y, &z], Pairing::Elements, &extras.0);
        fn execScalar(_: Launch, op: i32, x: Operand, z: Operand, y: Operand, extras: Extras) =
            SCALAR.combine(op, [&x, &y, &z], Pairing::Scalar, &extras.0);
        fn execScalarBool(_: Launch, op: i32, x: Operand, z: Operand, y: Operand, extras: Extras) =
            SCALAR_BOOL.combine(op, [&x, &y, &z], Pairing::Scalar, &extras.0);
        fn execScalarTad(
            _: Launch, op: i32, x: Operand, z: Operand, y: Operand, extras: Extras, axes: Operand,
            _: Tad, _: Tad, _: Tad, _: Tad
        ) = SCALAR.combine(op, [&x, &y, &z], Pairing::ScalarAlong(&axes.to_vec()?), &extras.0);
        fn execScalarBoolTad(
            _: Launch, op: i32, x: Operand, z: Operand, y: Operand, extras: Extras, axes: Operand,
            _: Tad, _: Tad, _: Tad, _: Tad
        ) = SCALAR_BOOL.combine(op, [&x, &y, &z], Pairing::ScalarAlong(&axes.to_vec()?), &extras.0);
        fn execBroadcast(_: Launch, op: i32, x: Operand, y: Operand, z: Operand, axes: Operand) =
            BROADCAST.combine(op, [&x, &y, &z], Pairing::Along(&axes.to_vec()?), &[]);
        fn execBroadcastBool(_: Launch, op: i32, x: Operand, y: Operand, z: Operand, extras: Extras, axes: Operand) =
            BROADCAST_BOOL.combine(op, [&x, &y, &z], Pairing::Along(&axes.to_vec()?), &extras.0);

        fn execReduceSame(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand) =
            REDUCE_SAME.reduce(op, &x, &[], &extras.0, &z);
        fn execReduceFloat(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand) =
            REDUCE_FLOAT.reduce(op, &x, &[], &extras.0, &z);
        fn execReduceBool(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand) =
            REDUCE_BOOL.reduce(op, &x, &[], &extras.0, &z);
        fn execReduceLong(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand) =
            REDUCE_LONG.reduce(op, &x, &[], &extras.0, &z);
        fn execIndexReduceScalar(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand) =
            INDEX_REDUCE.reduce(op, &x, &[], &extras.0, &z);
        fn execReduceSame2(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand, axes: Operand) =
            REDUCE_SAME.reduce(op, &x, &axes.to_vec()?, &extras.0, &z);
        fn execReduceFloat2(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand, axes: Operand) =
            REDUCE_FLOAT.reduce(op, &x, &axes.to_vec()?, &extras.0, &z);
        fn execReduceBool2(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand, axes: Operand) =
            REDUCE_BOOL.reduce(op, &x, &axes.to_vec()?, &extras.0, &z);
        fn execReduceLong2(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand, axes: Operand) =
            REDUCE_LONG.reduce(op, &x, &axes.to_vec()?, &extras.0, &z);
        fn execIndexReduce(_: Launch, op: i32, x: Operand, extras: Extras, z: Operand, axes: Operand) =
            INDEX_REDUCE.reduce(op, &x, &axes.to_vec()?, &extras.0, &z);

        fn execSummaryStats(_: Launch, op: i32, x: Operand, _: Unused, z: Operand, unbiased: bool) =
            SUMMARY_STATS.summarise(op, &x, &[], unbiased, &z);
        fn execSummaryStatsScalar(_: Launch, op: i32, x: Operand, _: Unused, z: Operand, unbiased: bool) =
            SUMMARY_STATS.summarise(op, &x, &[], unbiased, &z);
        fn execSummaryStatsTad(
            _: Launch, op: i32, x: Operand, _: Unused, z: Operand, axes: Operand, unbiased: bool, _: Tad, _: Tad
        ) = SUMMARY_STATS.summarise(op, &x, &axes.to_vec()?, unbiased, &z);

        fn execReduce3(_: Launch, op: i32, x: Operand, extras: Extras, y: Operand, z: Operand) =
            compare(op, [&x, &y, &z], &[], &extras.0);
        fn execReduce3Scalar(_: Launch, op: i32, x: Operand, extras: Extras, y: Operand, z: Operand) =
            compare(op, [&x, &y, &z], &[], &extras.0);
        fn execReduce3Tad(
            _: Launch, op: i32, x: Operand, extras: Extras, y: Operand, z: Operand, axes: Operand,
            _: Tad, _: Tad, _: Tad, _: Tad
        ) = compare(op, [&x, &y, &z], &axes.to_vec()?, &extras.0);
        fn execReduce3All(
            _: Launch, op: i32, x: Operand, extras: Extras, y: Operand, z: Operand, axes: Operand,
            _: Tad, _: Tad, _: Tad, _: Tad
        ) = compare_all(op, [&x, &y, &z], &axes.to_vec()?, &extras.0);

        fn execRandom(_: Launch, op: i32, random: Random, z: Operand, extras: Extras) =
            random.update(|state| draw(op, state, [None, None], &extras.0, &z));
        fn execRandom2(_: Launch, op: i32, random: Random, x: Operand, z: Operand, extras: Extras) =
            random.update(|state| draw(op, state, [Some(&x), None], &extras.0, &z));
        fn execRandom3(_: Launch, op: i32, random: Random, x: Operand, y: Operand, z: Operand, extras: Extras) =
            random.update(|state| draw(op, state, [Some(&x), Some(&y)], &extras.0, &z));
    }
}
