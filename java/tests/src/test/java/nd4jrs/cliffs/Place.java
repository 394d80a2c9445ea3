package nd4jrs.cliffs;

import java.util.ArrayList;
import java.util.List;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;

/** Somewhere in a call that holds a size. Two are equal only if they are the same object. */
final class Place {
    /** An integer input with no more elements than this may be a shape. */
    private static final int MAX_SHAPE_LENGTH = 4;

    enum Kind { AXIS, ELEMENT, ARGUMENT }

    final Kind kind;
    /** Among the inputs and then the supplied outputs. An argument has -1. */
    final int array;
    final int index;
    final long size;

    private Place(Kind kind, int array, int index, long size) {
        this.kind = kind;
        this.array = array;
        this.index = index;
        this.size = size;
    }

    /** Those that hold 2 or more. A size of 1 usually stands for a broadcast. */
    static List<Place> allOf(OpCall call) {
        List<Place> places = new ArrayList<>();
        List<Values> arrays = arraysOf(call);
        for (int array = 0; array < arrays.size(); array++) {
            Values values = arrays.get(array);
            for (int axis = 0; values.elements.length > 0 && axis < values.shape.length; axis++) {
                places.add(new Place(Kind.AXIS, array, axis, values.shape[axis]));
            }
            boolean mayBeShape = values.type.isIntType() && values.elements.length <= MAX_SHAPE_LENGTH;
            for (int i = 0; mayBeShape && i < values.elements.length; i++) {
                places.add(new Place(Kind.ELEMENT, array, i, values.elements[i]));
            }
        }
        for (int i = 0; i < call.ints.size(); i++) {
            places.add(new Place(Kind.ARGUMENT, -1, i, call.ints.get(i)));
        }
        places.removeIf(place -> place.size < 2);
        return places;
    }

    static List<Values> arraysOf(OpCall call) {
        List<Values> arrays = new ArrayList<>(call.inputs);
        arrays.addAll(call.outputs);
        return arrays;
    }
}
