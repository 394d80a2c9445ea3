package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.plan.Subgraph.Slot;
import nd4jrs.plan.Subgraph.Step;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.collect.ImmutableMap;
import org.nd4j.shade.guava.collect.ImmutableSet;
import org.nd4j.shade.guava.primitives.Longs;

/**
 * Turns a subgraph into nodes and values, for the shapes of one call, without reading the caller's arrays.
 *
 * <p>An op is asked for its shapes with <em>meta arrays</em> for the inputs that are not known: arrays over a buffer of
 * no elements. The library refuses to read those, so a shape that depends on values cannot pass for a fixed one.
 */
@Needs(Feature.SESSION_VALUES)
final class Importer {
    private static final Set<String> RESHAPES = ImmutableSet.of("expand_dims", "flatten_2d", "identity", "reshape",
            "reshapeas", "reshape_as", "squeeze", "stop_gradient");
    private static final Set<String> PERMUTES = ImmutableSet.of("permute", "transpose");
    /** Most ops of a deep network are these, with the same shapes in each layer. The library is asked only once. */
    private static final Set<String> REPEATED = ImmutableSet.of("add", "subtract", "multiply", "divide", "realdiv",
            "matmul", "softmax", "reshape", "permute", "transpose", "add_bp", "multiply_bp", "matmul_bp");
    private static final Map<String, String> SYNONYMS = ImmutableMap.<String, String>builder()
            .put("add_scalar", "add").put("mul_scalar", "multiply").put("div_scalar", "divide")
            .put("realdiv", "divide").put("Pow", "pow").put("mmul", "matmul").put("thresholdedrelu_bp", "relu_bp")
            .build();

    /** One for each of the subgraph's placeholders. */
    final List<Value> inputs = new ArrayList<>();
    final List<Value> outputs = new ArrayList<>();

    private final Value[] values;
    /** Gradients are found by their variables, so a gradient graph needs a value for each. */
    private final boolean keepsIdentities;
    private final Map<List<Object>, List<LongShapeDescriptor>> knownShapes = new HashMap<>();
    private final Map<DataType, DataBuffer> noElements = new EnumMap<>(DataType.class);

    Importer(Subgraph subgraph, INDArray[] placeholders) {
        values = new Value[subgraph.slots.size()];
        keepsIdentities = subgraph.slots.values().stream().anyMatch(slot -> slot.gradientOf > 0);
        for (Slot slot : subgraph.slots.values()) {
            if (slot.known != null || slot.version != null) {
                set(slot, Value.of(slot.known != null ? slot.known : slot.version.array, slot.known != null));
            }
        }
        for (int i = 0; i < placeholders.length; i++) {
            Slot slot = subgraph.placeholders.get(i);
            inputs.add(new Value(placeholders[i].dataType(), placeholders[i].shape().clone()));
            set(slot, new Builder(0).cast(inputs.get(i), slot.type));
        }
        subgraph.steps.forEach(this::add);
        for (Slot slot : subgraph.slots.values()) {
            if (slot.gradient != null && values[slot.number] != null) {
                values[slot.number].gradient = values[slot.gradient.number];
            }
        }
        subgraph.outputs.forEach(output -> outputs.add(values[output.number]));
    }

    static boolean isView(GraphOp op) {
        return op.isCustom() && (RESHAPES.contains(op.function.opName()) || PERMUTES.contains(op.function.opName()));
    }

    private void set(Slot slot, Value value) {
        values[slot.number] = value;
        value.gradientOf += slot.gradientOf;
        value.isBackward |= slot.gradientOf > 0;
    }

    private void add(Step step) {
        Value[] in = new Value[step.inputs.length];
        Arrays.setAll(in, i -> values[step.inputs[i].number]);
        List<LongShapeDescriptor> shapes = step.op.isCustom() && REPEATED.contains(step.op.function.opName())
                ? knownShapes.computeIfAbsent(describe(step, in), key -> shapes(step, in))
                : shapes(step, in);

        INDArray[] folded = fold(step, in, shapes);
        Value[] out = folded == null ? node(step, in, shapes)
                : Stream.of(folded).map(array -> Value.of(array, true)).toArray(Value[]::new);
        for (int i = 0; i < out.length; i++) {
            set(step.outputs[i], out[i]);
        }
    }

    /** All that decides the shapes of one of the {@link #REPEATED} ops. */
    private static List<Object> describe(Step step, Value[] in) {
        List<Object> key = new ArrayList<>();
        key.add(step.op.function.opName());
        key.add(Longs.asList(((DynamicCustomOp) step.op.function).iArgs()));
        for (Slot output : step.outputs) {
            key.add(output.type);
        }
        for (Value input : in) {
            key.add(input.type);
            key.add(input.isKnown && isView(step.op) || isEmpty(input) ? input : Longs.asList(input.shape));
        }
        return key;
    }

    private List<LongShapeDescriptor> shapes(Step step, Value[] in) {
        INDArray[] arrays = new INDArray[in.length];
        Arrays.setAll(arrays, i -> in[i].isKnown || isEmpty(in[i]) ? in[i].array : meta(in[i]));
        try {
            return step.op.outputShapes(arrays, step.declaredTypes());
        } catch (Unplannable e) {
            throw e;
        } catch (RuntimeException e) {
            throw new Unplannable("the shapes of the op \"" + step.op.name + "\" cannot be had in advance: " + e);
        }
    }

    /** The outputs if they are small and follow from constants and shapes, and otherwise null. */
    private static INDArray[] fold(Step step, Value[] in, List<LongShapeDescriptor> shapes) {
        if (!step.op.isRandom() && Stream.of(in).allMatch(input -> input.isKnown)) {
            INDArray[] arrays = Stream.of(in).map(input -> input.array).toArray(INDArray[]::new);
            return step.op.evaluate(arrays, shapes, Folding.SMALL);
        }
        long[] sizes = step.op.isCustom() && in.length == 1 && !isEmpty(in[0]) ? measure(step.op, in[0]) : null;
        LongShapeDescriptor shape = shapes.get(0);
        if (sizes == null || shapes.size() != 1) {
            return null;
        }
        return new INDArray[] {shape.isEmpty() ? Nd4j.create(shape)
                : Views.reshape(Nd4j.createFromArray(sizes).castTo(shape.dataType()), shape.getShape())};
    }

    /** The result of an op that reads only its input's shape, or null for any other op. */
    private static long[] measure(GraphOp op, Value x) {
        switch (op.function.opName()) {
            case "shape_of": case "shape": case "shapes_of": case "shape_n": return x.shape;
            case "rank": return new long[] {x.rank()};
            case "size": return new long[] {x.length()};
            case "size_at": return new long[] {x.size((int) ((DynamicCustomOp) op.function).iArgs()[0])};
            default: return null;
        }
    }

    private Value[] node(Step step, Value[] in, List<LongShapeDescriptor> shapes) {
        if (shapes.stream().anyMatch(shape -> shape.isEmpty() || Views.length(shape.getShape()) == 0)) {
            throw new Unplannable("an output of the op \"" + step.op.name + "\" is empty");
        }
        Value[] out = shapes.stream().map(shape -> new Value(shape.dataType(), shape.getShape())).toArray(Value[]::new);
        Builder builder = new Builder(step.position);
        GraphOp op = step.op;
        String name = op.function.opName();
        boolean mayBeView = op.isCustom() && in.length > 0 && out[0].type == in[0].type;
        if (mayBeView && PERMUTES.contains(name)) {
            builder.node(Node.PERMUTE, in[0]).ints(permutation(op, in)).produces(out);
        } else if (mayBeView && (RESHAPES.contains(name) || "cast".equals(name))) {
            if (!keepsIdentities && out[0].isLike(in[0])) {
                return new Value[] {in[0]};
            }
            builder.node(Node.RESHAPE, in[0]).produces(out);
        } else {
            Node node = builder.node(commonName(op, in), in);
            node.op = op;
            if (op.isCustom()) {
                node.ints(((DynamicCustomOp) op.function).iArgs()).floats(((DynamicCustomOp) op.function).tArgs());
            }
            node.produces(out);
        }
        return out;
    }

    private static long[] permutation(GraphOp op, Value[] in) {
        int rank = in[0].rank();
        long[] listed = in.length == 1 ? ((DynamicCustomOp) op.function).iArgs()
                : isEmpty(in[1]) ? new long[0] : in[1].array.ravel().toLongVector();
        return listed.length == 0 ? LongStream.range(0, rank).map(axis -> rank - 1 - axis).toArray()
                : LongStream.of(listed).map(axis -> axis < 0 ? axis + rank : axis).toArray();
    }

    /** A legacy op of two arrays pairs their elements without broadcasting, so no rewrite may take it for another. */
    private static String commonName(GraphOp op, Value[] in) {
        String name = op.function.opName();
        if (!op.isCustom()) {
            boolean isPair = in.length > 1 && !"reduce_mean".equals(name);
            return isPair ? "legacy " + name : SYNONYMS.getOrDefault(name, name);
        }
        if (name.startsWith("biasadd")) {
            boolean[] flags = ((DynamicCustomOp) op.function).bArgs();
            boolean isAlongLastAxis = flags.length == 0 || !flags[0] || in[0].rank() == 2;
            return isAlongLastAxis ? name.substring("bias".length()) : name;
        }
        return SYNONYMS.getOrDefault(name, name);
    }

    private static boolean isEmpty(Value value) {
        return value.array != null && value.array.isEmpty();
    }

    private INDArray meta(Value value) {
        return Views.dense(noElements.computeIfAbsent(value.type, type -> Nd4j.createBuffer(type, 0, false)),
                value.shape);
    }
}
