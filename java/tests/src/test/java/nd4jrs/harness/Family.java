package nd4jrs.harness;

import java.util.Locale;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.Op;

/** The families of legacy ops. Each numbers its ops from zero. The names are those of {@code Native.legacyOps()}. */
public enum Family {
    TRANSFORM_STRICT(Op.Type.TRANSFORM_STRICT),
    TRANSFORM_SAME(Op.Type.TRANSFORM_SAME),
    TRANSFORM_ANY(Op.Type.TRANSFORM_ANY),
    TRANSFORM_FLOAT(Op.Type.TRANSFORM_FLOAT),
    TRANSFORM_BOOL(Op.Type.TRANSFORM_BOOL),
    // ND4J sends any transform that has a second input to the pairwise entry points.
    PAIRWISE(Op.Type.TRANSFORM_SAME),
    PAIRWISE_BOOL(Op.Type.PAIRWISE_BOOL),
    SCALAR(Op.Type.SCALAR),
    SCALAR_BOOL(Op.Type.SCALAR_BOOL),
    BROADCAST(Op.Type.BROADCAST),
    BROADCAST_BOOL(Op.Type.BROADCAST_BOOL),
    REDUCE_SAME(Op.Type.REDUCE_SAME),
    REDUCE_FLOAT(Op.Type.REDUCE_FLOAT),
    REDUCE_BOOL(Op.Type.REDUCE_BOOL),
    REDUCE_LONG(Op.Type.REDUCE_LONG),
    REDUCE3(Op.Type.REDUCE3),
    INDEX_REDUCE(Op.Type.INDEXREDUCE),
    SUMMARY_STATS(Op.Type.VARIANCE),
    RANDOM(Op.Type.RANDOM);

    final Op.Type opType;

    Family(Op.Type opType) {
        this.opType = opType;
    }

    String key(int number) {
        return name().toLowerCase(Locale.ROOT) + " " + number;
    }

    boolean reduces() {
        return name().contains("REDUCE") || this == SUMMARY_STATS;
    }

    DataType resultType(DataType input) {
        switch (opType) {
            case TRANSFORM_BOOL:
            case PAIRWISE_BOOL:
            case SCALAR_BOOL:
            case BROADCAST_BOOL:
            case REDUCE_BOOL:
                return DataType.BOOL;
            case REDUCE_LONG:
            case INDEXREDUCE:
                return DataType.INT64;
            case TRANSFORM_FLOAT:
            case REDUCE_FLOAT:
            case REDUCE3:
            case VARIANCE:
                return input.isFPType() ? input : DataType.FLOAT;
            default:
                return input;
        }
    }
}
