package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Custom ops for activations and their gradients. */
final class ActivationCases extends Cases {
    /** Both backends find the slopes of these by subtracting from 1 a number that is close to it. */
    private static final List<String> SATURATING = List.of("tanh", "sigmoid", "rectifiedtanh");

    @Override
    protected void define() {
        op("softmax").in(normal(5, 10)).types(FLOATS).inPlace();
        op("softmax").in(normal(7));
        op("softmax").in(integers(0, 9, 7)).types(SIGNED_INTS).fails("needs a floating-point type");
        op("softmax").in(normal(5, 10)).ints(0).inPlace();
        op("softmax").in(normal(3, 4, 5)).ints(1);
        op("softmax").in(normal(3, 4, 5)).ints(-1);
        op("softmax").in(normal(4, 1));
        op("softmax").in(uniform(-9, 9, 3, 2051));
        op("softmax").in(normal(1000, 10));
        // So few and so long that blocks share a row.
        op("softmax").in(normal(2, 33_000)).types(DOUBLE).inPlace();
        op("log_softmax").in(normal(33_000, 2)).ints(0).types(DOUBLE).plain();
        op("softmax").in(values(1000, 1000, -1000, -INF)).expect(values(0.5, 0.5, 0, 0));
        op("softmax").in(normal(2, 3)).ints(2).fails("softmax");
        op("log_softmax").in(normal(5, 10)).types(FLOATS).inPlace();
        op("log_softmax").in(normal(3, 4, 5)).ints(1).plain();
        // The CPU backend takes the logarithm of a softmax that has underflowed.
        op("log_softmax").in(values(0, -1000, 1000, 0).shape(2, 2)).expect(values(0, -1000, 0, -1000).shape(2, 2));
        for (String name : List.of("softmax", "log_softmax")) {
            op(name + "_bp").in(normal(3, 5), normal(3, 5)).types(FLOATS).inPlace();
            op(name + "_bp").in(normal(2, 3, 2), normal(2, 3, 2)).ints(1).gradientOf(name).plain();
            op(name + "_bp").in(normal(2, 3), normal(2, 4)).fails("[2, 4]");
        }

        for (String name : List.of("selu", "sigmoid", "hardsigmoid", "tanh", "hardtanh", "rationaltanh",
                "rectifiedtanh", "softplus", "softsign", "cube", "elu", "lrelu", "thresholdedrelu", "identity")) {
            activation(name);
        }
        activation("elu", 0.75);
        activation("lrelu", 0.3);
        activation("thresholdedrelu", 1);
        activation("relu6", 0);
        op("tanh_bp").in(normal(3, 5), normal(3, 5)).types(FLOATS).inPlace();
        op("tanh_bp").in(normal(2, 3), normal(2, 4)).fails("[2, 4]");
        op("sigmoid").in(empty(0, 3)).expect(empty(0, 3)).plain();
        op("identity").in(integers(0, 1, 2, 3)).types(ALL).plain();
        op("identity_n").in(normal(2, 3), integers(-9, 9, 4).as(INT32));

        op("prelu").in(normal(2, 3, 4), normal(3, 4)).types(FLOATS).inPlace();
        op("prelu").in(normal(2, 3, 4, 2), normal(3)).ints(2, 0).plain();
        op("prelu").in(normal(2, 3), normal(4)).fails("must have shape [3]");
        op("prelu").in(normal(2, 3), normal(3)).ints(2).fails("axis 2");
        op("prelu_bp").in(normal(2, 3, 4), normal(3, 1), normal(2, 3, 4)).ints(2).inPlace();
        op("prelu_bp").in(normal(70, 2), normal(2), normal(70, 2)).gradientOf("prelu").plain();
        op("crelu").in(normal(3, 5));
        op("crelu_bp").in(normal(2, 3), normal(2, 6)).gradientOf("crelu");
        op("crelu_bp").in(normal(2, 3), scalar(2));
        op("crelu_bp").in(normal(2, 3), normal(2, 3)).fails("must have shape [2, 6]");

        op("relu").in(normal(5, 7)).floats(0).types(FLOATS).inPlace();
        op("relu").in(integers(-5, 5, 9)).floats(2).types(FLOAT, INT32).plain();

        op("relu_bp").in(normal(5, 7), normal(5, 7)).floats(0).types(FLOATS).inPlace();
        op("relu_bp").in(values(-1, 0, 1), values(5, 6, 7));
        op("relu_bp").in(normal(8, 20, 24, 24), normal(8, 20, 24, 24)).types(FLOAT).inPlace();
        op("relu_bp").in(normal(5, 7), normal(5, 7)).gradientOf(in -> new INDArray[] {Transforms.relu(in[0])}, 1);
        op("relu_bp").in(normal(2, 3), normal(2, 4)).fails("relu_bp");
    }

    /** Both passes against the CPU backend, and each against the other. */
    private void activation(String name, double... setting) {
        op(name).in(uniform(-7, 7, 3, 5)).floats(setting).plain();
        CustomCase backward = op(name + "_bp").in(uniform(-7, 7, 3, 5), normal(3, 5)).floats(setting).plain();
        if (SATURATING.contains(name)) {
            backward.cancels(1).tolerance(FLOAT, 1e-6).tolerance(DOUBLE, 1e-12);
        }
        op(name + "_bp").in(uniform(-3, 3, 6), normal(6)).floats(setting).gradientOf(name).plain();
    }
}
