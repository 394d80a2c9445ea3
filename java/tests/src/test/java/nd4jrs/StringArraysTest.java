package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** UTF8 arrays can be made, read and copied. */
final class StringArraysTest {
    private static final List<String> WORDS = List.of("one", "", "three", "four");

    @Test
    void stringsAreReadBack() {
        assertEquals(WORDS, strings(Nd4j.create(WORDS, 2, 2)));
        assertEquals(List.of("alone"), strings(Nd4j.scalar("alone")));
        assertTrue(Nd4j.empty(DataType.UTF8).isEmpty());
    }

    @Test
    void aDuplicateHasTheSameStrings() {
        assertEquals(WORDS, strings(Nd4j.create(WORDS, 2, 2).dup()));
    }

    @Test
    void assignReplacesTheStrings() {
        assertEquals(WORDS, strings(Nd4j.create("a long first word", "b", "c", "d").assign(Nd4j.create(WORDS, 4))));
    }

    @Test
    void assignSaysWhenTheTargetIsTooSmall() {
        INDArray target = Nd4j.create("a", "b", "c", "d");
        String message = assertThrows(RuntimeException.class, () -> target.assign(Nd4j.create(WORDS, 4))).getMessage();
        assertTrue(message.contains("need 52 bytes") && message.contains("dup()"), message);
        assertEquals(List.of("a", "b", "c", "d"), strings(target));
    }

    private static List<String> strings(INDArray array) {
        return LongStream.range(0, array.length()).mapToObj(array::getString).collect(Collectors.toList());
    }
}
