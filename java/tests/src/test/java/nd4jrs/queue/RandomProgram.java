package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Seeded ops on overlapping views of a few square matrices, with workspaces, host reads and writes, and arrays that are
 * closed or dropped.
 *
 * <p>An exact program keeps to small integers, so every value that it reads must equal a model's in plain Java. The
 * others round at every step. All of them return a digest of the bits that they read.
 */
final class RandomProgram {
    private static final int VARIABLES = 4;
    private static final int LIMIT = 7;
    private static final int PRODUCT_DEPTH = 3;
    private static final DataType[] OTHER_TYPES = {DOUBLE, FLOAT16, BFLOAT16};
    private static final Activation[] ACTIVATIONS =
        {Activation.RELU, Activation.RELU6, Activation.LEAKYRELU, Activation.TANH, Activation.SIGMOID, Activation.GELU};
    private static final int EXACT_ACTIVATIONS = 2;

    private final Random random;
    private final int side;
    private final boolean isExact;
    private final Matrix[] variables = new Matrix[VARIABLES];
    private long digest;

    RandomProgram(long seed, int side, boolean isExact) {
        this.random = new Random(seed);
        this.side = side;
        this.isExact = isExact;
    }

    long run(int steps) {
        for (int i = 0; i < VARIABLES; i++) {
            variables[i] = uploaded();
        }
        for (int step = 0; step < steps; step++) {
            step();
        }
        for (Matrix variable : variables) {
            check(variable.array, variable::get);
        }
        return digest;
    }

    private void step() {
        switch (random.nextInt(9)) {
            case 0:
                replace(random.nextInt(4) == 0 ? uploaded() : expression(2, side, side));
                break;
            case 1:
                reduce(expression(2, side, side));
                break;
            case 2:
                inWorkspace(this::layer);
                break;
            case 3:
                inWorkspace(this::update);
                break;
            case 4:
                touchOnHost(view(1, 1));
                break;
            default:
                update();
        }
    }

    private Matrix uploaded() {
        float[] values = new float[side * side];
        for (int i = 0; i < values.length; i++) {
            values[i] = isExact ? random.nextInt(2 * LIMIT + 1) - LIMIT : (float) random.nextGaussian();
        }
        INDArray array = Nd4j.createFromArray(values).reshape(side, side).dup(random.nextInt(4) == 0 ? 'f' : 'c');
        return new Matrix(array).model(i -> values[i]);
    }

    /** Work on the old array may still be waiting. */
    private void replace(Matrix value) {
        int index = random.nextInt(VARIABLES);
        Matrix old = variables[index];
        variables[index] = value;
        if (random.nextBoolean() && old.array.closeable()) {
            old.array.close();
        } else if (random.nextInt(20) == 0) {
            System.gc();
        }
    }

    /** From few starts, so that views often coincide and often are shifted by one. */
    private Matrix view(int height, int width) {
        Matrix variable = variables[random.nextInt(VARIABLES)];
        Matrix whole = random.nextInt(6) == 0 ? variable.transposed() : variable;
        if (height == side && width == side) {
            return whole;
        }
        int top = Math.min(random.nextInt(2), side - height);
        int left = Math.min(random.nextInt(2), side - width);
        return whole.block(top, left, height, width);
    }

    /** A new array. */
    private Matrix expression(int depth, int height, int width) {
        Matrix x = depth == 0 || random.nextBoolean() ? view(height, width) : expression(depth - 1, height, width);
        Matrix y = view(height, width);
        Matrix result;
        switch (random.nextInt(6)) {
            case 0:
                return new Matrix(x.array.dup()).model(x::get);
            case 1:
                DataType type = OTHER_TYPES[random.nextInt(OTHER_TYPES.length)];
                return new Matrix(x.array.castTo(type).neg().castTo(FLOAT)).model(i -> -x.get(i));
            case 2:
                INDArray mask = x.array.gt(y.array).castTo(FLOAT);
                return new Matrix(mask.mul(y.array)).model(i -> x.get(i) > y.get(i) ? y.get(i) : 0);
            case 3:
                Matrix row = view(1, width);
                result = new Matrix(x.array.addRowVector(row.array)).model(i -> x.get(i) + row.get(i % width));
                break;
            case 4:
                result = new Matrix(x.array.mul(y.array)).model(i -> x.get(i) * y.get(i));
                break;
            default:
                result = new Matrix(x.array.sub(y.array)).model(i -> x.get(i) - y.get(i));
        }
        return bounded(result);
    }

    /** Keeps values small, in place. */
    private Matrix bounded(Matrix x) {
        if (isExact) {
            x.array.fmodi(LIMIT + 1);
            return x.model(i -> x.get(i) % (LIMIT + 1));
        }
        Transforms.sin(x.array, false).muli(1.7);
        return x;
    }

    private void update() {
        int height = random.nextInt(3) == 0 ? side - 1 : side;
        int width = random.nextInt(4) == 0 ? side - 1 : side;
        Matrix z = view(height, width);
        Matrix x = random.nextBoolean() ? view(height, width) : expression(1, height, width);
        switch (random.nextInt(8)) {
            case 0:
                z.array.assign(0);
                z.model(i -> 0);
                break;
            case 1:
            case 2:
                z.array.assign(x.array);
                z.model(x::get);
                break;
            default:
                z.array.addi(x.array).addi(1);
                bounded(z.model(i -> z.get(i) + x.get(i) + 1));
        }
    }

    /** As a dense layer does it: the product twice, the activation in place, and a gradient that may go unread. */
    private void layer() {
        Matrix input = view(side, PRODUCT_DEPTH);
        Matrix weights = view(PRODUCT_DEPTH, side);
        int kind = random.nextInt(isExact ? EXACT_ACTIVATIONS : ACTIVATIONS.length);
        IActivation activation = ACTIVATIONS[kind].getActivationFunction();
        INDArray output = activation.getActivation(input.array.mmul(weights.array), true);
        if (random.nextInt(4) == 0) {
            output.negi();
        } else if (random.nextInt(4) == 0) {
            update();
        }
        Matrix gradient = view(side, side);
        INDArray delta = activation.backprop(input.array.mmul(weights.array), gradient.array).getFirst();
        IntToDoubleFunction product = i -> IntStream.range(0, PRODUCT_DEPTH)
                .mapToDouble(k -> input.get(i / side * PRODUCT_DEPTH + k) * weights.get(k * side + i % side)).sum();
        double ceiling = ACTIVATIONS[kind] == Activation.RELU6 ? 6 : Double.POSITIVE_INFINITY;
        if (random.nextInt(4) > 0) {
            Matrix target = view(side, side);
            target.array.assign(delta);
            target.model(i -> product.applyAsDouble(i) > 0 && product.applyAsDouble(i) < ceiling ? gradient.get(i) : 0);
        }
    }

    private void inWorkspace(Runnable body) {
        WorkspaceConfiguration configuration = WorkspaceConfiguration.builder().initialSize(40L * side * side).build();
        MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "side " + side);
        body.run();
        scope.close();
    }

    private void reduce(Matrix x) {
        if (random.nextBoolean()) {
            check(x.array.sum(), i -> IntStream.range(0, x.length()).mapToDouble(x::get).sum());
        } else {
            check(x.array.sum(0), i -> IntStream.range(0, side).mapToDouble(row -> x.get(row * side + i)).sum());
        }
        // Its value may not have been stored.
        if (random.nextBoolean()) {
            replace(x);
        }
    }

    private void touchOnHost(Matrix element) {
        if (random.nextBoolean()) {
            check(element.array, element::get);
        } else {
            int value = random.nextInt(LIMIT);
            element.array.putScalar(0, 0, value);
            element.model(i -> value);
        }
    }

    private void check(INDArray array, IntToDoubleFunction expected) {
        float[] values = array.length() == 1 ? new float[] {array.getFloat(0)} : array.dup('c').data().asFloat();
        for (int i = 0; i < values.length; i++) {
            digest = digest * 31 + Float.floatToIntBits(values[i]);
            if (isExact && values[i] != expected.applyAsDouble(i)) {
                assertEquals(expected.applyAsDouble(i), values[i], "element " + i);
            }
        }
    }
}
