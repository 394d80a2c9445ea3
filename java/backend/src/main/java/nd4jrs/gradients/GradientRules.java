package nd4jrs.gradients;

import static nd4jrs.gradients.Formulas.list;
import static nd4jrs.gradients.Node.apply;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.nd4j.autodiff.samediff.SDVariable;

/** The custom ops whose gradient in ND4J is wrong or throws, each with a right one. */
final class GradientRules {
    private static final Map<String, GradientRule> RULES = new HashMap<>();

    static {
        // ND4J calls the right backward op with the wrong arguments, or not at all.
        add(backward("_bp"), "clipbynorm", "log_softmax", "lstmLayer", "minimum");
        add((op, g) -> Formulas.backward("tensormmul_bp", op, g), "tensordot");
        add(Formulas::scan, "cumsum", "cumprod");

        // It works from the fields of the op's class, which graph import leaves at their defaults.
        add(backward("_bp"), "avgpool2d", "avgpool3dnew", "biasadd", "conv2d", "conv3dnew", "depthwise_conv2d", "lrn",
                "maxpool2d", "maxpool3dnew");
        add((op, g) -> Formulas.backward("matmul_bp", op, g), "matmul", "mmul");
        add(Formulas::concat, "concat");
        add(Formulas::split, "split");
        add(Formulas::permute, "permute", "transpose");

        // It takes a loss to be the last op, and ignores whatever scales or masks it.
        add(backward("_grad"), "absolute_difference_loss", "cosine_distance_loss", "hinge_loss", "huber_loss",
                "log_loss", "log_poisson_loss", "mean_pairwssqerr_loss", "mean_sqerr_loss", "sigm_cross_entropy_loss",
                "softmax_cross_entropy_loss", "softmax_cross_entropy_loss_with_logits");
        add(Formulas::sparseCrossEntropy, "sparse_softmax_cross_entropy_loss_with_logits");
        add((op, g) -> list(op.arg(0).mul(g[0])), "l2_loss");

        // It forgets that an element can be copied twice, or looks for the copy in the wrong place.
        add(Formulas::gather, "gather");
        add(Rearrangement.OF_FIRST_INPUT, "batch_to_space", "batch_to_space_nd", "embedding_lookup", "repeat",
                "space_to_batch_nd");
        add(new Rearrangement(input -> input != 1), "pad", "scatter_upd", "scatter_update");
        add(new Rearrangement(input -> true), "dynamic_stitch", "flatten", "matrix_set_diag", "meshgrid");
        add(Formulas::scatterMul, "scatter_mul");
        add(Formulas::scatterDiv, "scatter_div");

        // Its formula is wrong.
        add(Formulas::atan2, "tf_atan2");
        add(Formulas::batchNorm, "batchnorm");
        add(Formulas::clipByValue, "clipbyvalue", "ClipByValue");
        add((op, g) -> list(apply("cross", op.arg(1), g[0]), apply("cross", g[0], op.arg(0))), "cross");
        add(Formulas::divideNoNan, "divide_no_nan");
        add((op, g) -> Stream.of(g).map(each -> each == null ? null : apply("identity", each))
                .toArray(SDVariable[]::new), "identity_n");
        add(Formulas::linspace, "lin_space");
        add(Formulas::inverse, "matrix_inverse");
        add(Formulas::logSumExp, "reduce_logsumexp");
        add((op, g) -> list(apply("reshapeas", g[0], op.arg(0))), "flatten_2d", "set_shape");
        add((op, g) -> list(), "truncatediv");
        add((op, g) -> {
            throw GradientGuard.refusal(op, "crop with slices, or put stopGradient around the image");
        }, "crop_and_resize");
    }

    private GradientRules() {}

    /** The rule for the op of this name, or null if ND4J's own gradient stands. */
    static GradientRule find(String name) {
        return RULES.get(name);
    }

    private static void add(GradientRule rule, String... names) {
        Stream.of(names).forEach(name -> RULES.put(name, rule));
    }

    /** The name of the backward op is the op's own, with this suffix. */
    private static GradientRule backward(String suffix) {
        return (op, g) -> Formulas.backward(op.opName() + suffix, op, g);
    }
}
