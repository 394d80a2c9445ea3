package nd4jrs.corrections;

import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.BaseCondition;
import org.nd4j.linalg.indexing.conditions.Condition;

/**
 * {@code And}, {@code Or}, {@code Not} and conditions of a user's own. An op can carry only the number of a simple
 * condition, so these are asked in Java, element by element.
 */
public final class CompoundConditions {
    private CompoundConditions() {}

    /** Whether no op can carry the condition. */
    public static boolean isCompound(Condition condition) {
        return !(condition instanceof BaseCondition);
    }

    /** A BOOL array that says where the condition holds. The array must not be empty. */
    public static INDArray test(INDArray array, Condition condition) {
        double[] elements = array.castTo(DataType.DOUBLE).dup('c').data().asDouble();
        boolean[] holds = new boolean[elements.length];
        for (int i = 0; i < holds.length; i++) {
            holds[i] = condition.apply(elements[i]);
        }
        return Nd4j.create(holds, array.shape(), DataType.BOOL);
    }
}
