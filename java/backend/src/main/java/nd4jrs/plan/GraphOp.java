package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import nd4jrs.Precision;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.gradients.GradientGuard;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseOp;
import org.nd4j.linalg.api.ops.BaseReduceOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.RandomOp;
import org.nd4j.linalg.api.ops.ScalarOp;
import org.nd4j.linalg.api.ops.custom.Invoke;
import org.nd4j.linalg.api.ops.impl.controlflow.compat.BaseCompatOp;
import org.nd4j.linalg.api.ops.impl.layers.ExternalErrorsFunction;
import org.nd4j.linalg.api.ops.impl.shape.CreateView;
import org.nd4j.linalg.api.ops.impl.shape.tensorops.BaseTensorOp;
import org.nd4j.linalg.api.ops.impl.transforms.custom.Assign;
import org.nd4j.linalg.api.ops.impl.transforms.gradient.GradientBackwardsMarker;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.collect.ImmutableSet;

/**
 * An op of a graph, with the wiring and the arguments that it had when it was planned.
 *
 * <p>It runs on a context through the executioner, as in the stock session, so the jar's corrections apply.
 */
@Needs(Feature.SESSION_VALUES)
final class GraphOp {
    private static final Set<String> WITH_EFFECTS =
            ImmutableSet.of("Assert", "noop", "print_affinity", "print_variable", "get_seed", "set_seed");

    final String name;
    final DifferentialFunction function;
    final List<String> inputs;
    final List<String> outputs;

    private final SameDiffOp entry;
    private final Object[] arguments;
    /** Null unless it is a legacy op of an array and a number. */
    private final Version scalar;
    /** It holds a random op's generator, so it outlives plans. */
    private OpContext context;

    GraphOp(String name, SameDiffOp entry) {
        this.name = name;
        this.entry = entry;
        function = entry.getOp();
        inputs = new ArrayList<>(orEmpty(entry.getInputsToOp()));
        outputs = new ArrayList<>(orEmpty(entry.getOutputsOfOp()));
        if (!isOrdinary(entry) || function instanceof ScalarOp && inputs.size() != 1) {
            throw new Unplannable("the op \"" + name + "\" (" + function.opName() + ") is control flow, or is run "
                    + "by the session itself");
        }
        arguments = arguments();
        scalar = function instanceof ScalarOp ? new Version(((ScalarOp) function).scalar()) : null;
        if (scalar != null && !scalar.canTell()) {
            throw new Unplannable("the number in the op \"" + name + "\" can change unseen");
        }
    }

    /** Whether the op does nothing but compute new arrays from its inputs, once. */
    static boolean isOrdinary(SameDiffOp entry) {
        DifferentialFunction op = entry.getOp();
        boolean isSpecial = op instanceof BaseCompatOp || op instanceof BaseTensorOp || op instanceof Invoke
                || op instanceof Assign || op instanceof CreateView || op instanceof GradientBackwardsMarker;
        return !isSpecial && !(op instanceof ExternalErrorsFunction) && orEmpty(entry.getControlDeps()).isEmpty()
                && (op instanceof DynamicCustomOp || op instanceof BaseOp) && !WITH_EFFECTS.contains(op.opName());
    }

    static List<String> orEmpty(List<String> names) {
        return names == null ? Collections.emptyList() : names;
    }

    /** Whether the graph still has this op, wired the same and with the same arguments. */
    boolean isCurrentIn(SameDiff graph) {
        return graph.getOps().get(name) == entry && entry.getOp() == function
                && inputs.equals(orEmpty(entry.getInputsToOp())) && outputs.equals(orEmpty(entry.getOutputsOfOp()))
                && orEmpty(entry.getControlDeps()).isEmpty() && Arrays.deepEquals(arguments, arguments())
                && (scalar == null || scalar.isOf(((ScalarOp) function).scalar()) && scalar.isUnchanged());
    }

    boolean isRandom() {
        String kind = function.opName();
        return function instanceof RandomOp || kind.startsWith("random") || kind.contains("dropout");
    }

    boolean isCustom() {
        return function instanceof DynamicCustomOp;
    }

    /** The number in a legacy op of an array and a number, and otherwise NaN. */
    double scalar() {
        return scalar == null || scalar.array.length() != 1 ? Double.NaN : scalar.array.getDouble(0);
    }

    /** The types and shapes of the outputs. A custom op's types are those of its variables. */
    List<LongShapeDescriptor> outputShapes(INDArray[] in, DataType[] declared) {
        bind(in);
        try {
            // An op that a plan drops is judged all the same.
            GradientGuard.check(function, context);
            List<LongShapeDescriptor> shapes = new ArrayList<>(function.calculateOutputShape(context));
            if (shapes.size() != outputs.size()) {
                throw new Unplannable("the op \"" + name + "\" does not have a shape for each output");
            }
            for (int i = 0; isCustom() && i < declared.length; i++) {
                if (shapes.get(i).dataType() != declared[i]) {
                    shapes.set(i, shapes.get(i).asDataType(declared[i]));
                }
            }
            return shapes;
        } finally {
            context.purge();
        }
    }

    void run(INDArray[] in, INDArray[] out) {
        bind(in);
        try {
            context.setOutputArrays(out);
            if (isCustom()) {
                Nd4j.exec((DynamicCustomOp) function, context);
            } else {
                Nd4j.exec((Op) function, context);
            }
        } finally {
            context.purge();
        }
    }

    /** Runs the op now, into new arrays. Returns null if those would have more than so many elements each. */
    INDArray[] evaluate(INDArray[] in, List<LongShapeDescriptor> shapes, long maxLength) {
        if (shapes.stream().anyMatch(shape -> Views.length(shape.getShape()) > maxLength)) {
            return null;
        }
        INDArray[] out = shapes.stream().map(shape -> shape.isEmpty() ? Nd4j.create(shape)
                : Views.allocate(shape.dataType(), shape.getShape(), null)).toArray(INDArray[]::new);
        // The result serves later calls, whatever their precision.
        Precision.Scope exact = Precision.FLOAT32.enter();
        try {
            run(in, out);
        } finally {
            exact.close();
        }
        return out;
    }

    private void bind(INDArray[] in) {
        if (context == null) {
            context = Nd4j.getExecutioner().buildContext();
            if (isCustom()) {
                DynamicCustomOp custom = (DynamicCustomOp) function;
                context.setArgs(null, custom.iArgs(), custom.dArgs(), custom.tArgs(), custom.bArgs());
            }
        }
        if (takesAxesAsInput()) {
            setAxes(in[0], in[1]);
        }
        // Of three inputs or more, SameDiff gives a legacy op only the first.
        int count = isCustom() || in.length == 2 && !takesAxesAsInput() ? in.length : Math.min(in.length, 1);
        for (int i = 0; i < count; i++) {
            context.setInputArray(i, in[i]);
        }
    }

    private boolean takesAxesAsInput() {
        return function instanceof BaseReduceOp && ((BaseReduceOp) function).getOpType() != Op.Type.REDUCE3
                && inputs.size() == 2;
    }

    private void setAxes(INDArray x, INDArray listed) {
        if (listed.isEmpty() || listed.data().length() == 0 || !listed.dataType().isIntType()) {
            throw new Unplannable("the axes of the op \"" + name + "\" are not a constant list");
        }
        BaseReduceOp reduction = (BaseReduceOp) function;
        int[] axes = Shape.normalizeAxis(x.rank(), listed.toIntVector());
        if (!Arrays.equals(axes, reduction.getDimensions()) || reduction.dimensions() == null) {
            reduction.setDimensions(axes);
        }
        reduction.setEmptyReduce(false);
    }

    private Object[] arguments() {
        if (isCustom()) {
            DynamicCustomOp custom = (DynamicCustomOp) function;
            return new Object[] {custom.iArgs(), custom.tArgs(), custom.bArgs(), custom.dArgs()};
        }
        Object[] extras = function.getExtraArgs();
        int[] axes = takesAxesAsInput() ? null : function.getDimensions();
        boolean keepsAxes = function instanceof BaseReduceOp && ((BaseReduceOp) function).isKeepDims();
        return new Object[] {extras == null ? null : extras.clone(), axes == null ? null : axes.clone(), keepsAxes};
    }
}
