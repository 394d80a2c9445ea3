package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Custom ops for activations and their gradients. */
final class ActivationCases extends Cases {
    @Override
    protected void define() {
        op("softmax").in(normal(5, 10)).types(FLOATS).inPlace();
        op("softmax").in(normal(7));
        op("softmax").in(normal(5, 10)).ints(0).inPlace();
        op("softmax").in(normal(3, 4, 5)).ints(1);
        op("softmax").in(normal(3, 4, 5)).ints(-1);
        op("softmax").in(normal(4, 1));
        op("softmax").in(uniform(-9, 9, 3, 2051));
        op("softmax").in(normal(1000, 10));
        op("softmax").in(values(1000, 1000, -1000, -INF)).expect(values(0.5, 0.5, 0, 0));
        op("softmax").in(normal(2, 3)).ints(2).fails("softmax");

        op("relu_bp").in(normal(5, 7), normal(5, 7)).floats(0).types(FLOATS).inPlace();
        op("relu_bp").in(values(-1, 0, 1), values(5, 6, 7));
        op("relu_bp").in(normal(8, 20, 24, 24), normal(8, 20, 24, 24)).types(FLOAT).inPlace();
        op("relu_bp").in(normal(5, 7), normal(5, 7)).gradientOf(in -> new INDArray[] {Transforms.relu(in[0])}, 1);
        op("relu_bp").in(normal(2, 3), normal(2, 4)).fails("relu_bp");
    }
}
