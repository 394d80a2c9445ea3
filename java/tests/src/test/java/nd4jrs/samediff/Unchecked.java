package nd4jrs.samediff;

import java.util.List;

/** The ops that declare a gradient, but that finite differences cannot judge. */
final class Unchecked {
    static final List<String> OPS = List.of(
            // Their purpose is a gradient that is not the derivative.
            "impl.controlflow.compat.StopGradient",
            "impl.layers.ExternalErrorsFunction",
            "impl.transforms.gradient.GradientBackwardsMarker",
            // They are random, and have no floating-point input.
            "random.custom.DistributionUniform",
            "random.custom.RandomBernoulli",
            "random.custom.RandomExponential",
            "random.custom.RandomNormal",
            // ND4J cannot put them in a graph, or cannot run them there.
            "impl.broadcast.bool.BroadcastEqualTo",
            "impl.broadcast.bool.BroadcastLessThan",
            "impl.broadcast.bool.BroadcastLessThanOrEqual",
            "impl.loss.CtcLoss",
            "impl.reduce3.EqualsWithEps",
            "impl.shape.ApplyGradientDescent",
            "impl.transforms.any.Assign",
            "impl.transforms.custom.LogicalNot",
            "impl.transforms.pairwise.bool.Not");

    private Unchecked() {}
}
