package nd4jrs.plan;

import java.util.Arrays;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/** Adds nodes at one place in a plan. Its callers have checked the shapes. */
final class Builder {
    /** Leaves room after each op of the graph for the nodes that take its place. */
    private static final int ROOM_BITS = 12;

    private long position;

    /** At the place of the graph's op of this number. */
    Builder(int op) {
        position = (long) op << ROOM_BITS;
    }

    Builder(Node replaced) {
        position = replaced.position;
    }

    static Value number(DataType type, double number) {
        return Value.of(Nd4j.scalar(type, number), true);
    }

    Node node(String name, Value... inputs) {
        return new Node(name, position++, inputs);
    }

    /** From now on, {@code old} is another name for the elements of {@code replacement}. */
    void replace(Value old, Value replacement) {
        node(Node.RESHAPE, replacement).produces(old);
    }

    Value reshape(Value x, long... shape) {
        return x.hasShape(shape) ? x : node(Node.RESHAPE, x).produces(new Value(x.type, shape));
    }

    /** A matrix with a row for each vector along the last axis. */
    Value rows(Value x) {
        return reshape(x, x.length() / x.size(-1), x.size(-1));
    }

    Value permute(Value x, long... axes) {
        return node(Node.PERMUTE, x).ints(axes).produces(new Value(x.type, Views.pick(x.shape, axes)));
    }

    /** Swaps the last two axes. */
    Value transpose(Value x) {
        long[] axes = LongStream.range(0, x.rank()).toArray();
        axes[x.rank() - 2]++;
        axes[x.rank() - 1]--;
        return permute(x, axes);
    }

    Value columns(Value matrix, long first, long count) {
        return node(Node.COLUMNS, matrix).ints(first).produces(new Value(matrix.type, matrix.size(0), count));
    }

    Value concatColumns(Stream<Value> matrices) {
        Value[] parts = matrices.toArray(Value[]::new);
        long columns = Stream.of(parts).mapToLong(part -> part.size(1)).sum();
        return node("concat", parts).ints(1).produces(new Value(parts[0].type, parts[0].size(0), columns));
    }

    Value cast(Value x, DataType type) {
        return x.type == type ? x : node("identity", x).produces(new Value(type, x.shape));
    }

    /** An elementwise op of two arrays. */
    Value zip(String name, Value x, Value y) {
        return node(name, x, y).produces(new Value(x.type, broadcast(x.shape, y.shape)));
    }

    Value matmul(Value a, Value b, double alpha) {
        return node("matmul", a, b).floats(alpha).produces(new Value(a.type, productShape(a, b)));
    }

    /** Sums over the axes along which an array of this shape would be broadcast. */
    Value sumTo(Value x, long[] shape) {
        if (x.length() == Views.length(shape)) {
            return reshape(x, shape);
        }
        int added = x.rank() - shape.length;
        long[] axes = LongStream.range(0, x.rank()).filter(axis -> axis < added || shape[(int) axis - added] == 1)
                .toArray();
        return node("reduce_sum", x).ints(axes).produces(new Value(x.type, shape));
    }

    static long[] productShape(Value a, Value b) {
        long[] batch = broadcast(batchShape(a), batchShape(b));
        long[] shape = Arrays.copyOf(batch, batch.length + 2);
        shape[batch.length] = a.size(-2);
        shape[batch.length + 1] = b.size(-1);
        return shape;
    }

    /** All axes but the last two. */
    static long[] batchShape(Value x) {
        return Arrays.copyOf(x.shape, x.rank() - 2);
    }

    static long[] broadcast(long[] one, long[] other) {
        long[] shape = (one.length >= other.length ? one : other).clone();
        long[] shorter = one.length >= other.length ? other : one;
        for (int i = 1; i <= shorter.length; i++) {
            shape[shape.length - i] = Math.max(shape[shape.length - i], shorter[shorter.length - i]);
        }
        return shape;
    }
}
