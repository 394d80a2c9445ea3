package nd4jrs.sweep;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.sweep.Arguments.Form;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.BooleanIndexing;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Calls the public methods of ND4J's array classes in every numeric type, on whichever backend is present. */
final class Sweep {
    static final List<DataType> TYPES = List.copyOf(
            EnumSet.complementOf(EnumSet.of(DataType.UTF8, DataType.COMPRESSED, DataType.UNKNOWN)));

    /** {@code Nd4j} also holds settings and reads files, so its methods are chosen by name. */
    private static final String OF_ND4J = "accumulate|append|appendBias|arange|argMax|argMin|averageAndPropagate"
            + "|clearNans|concat|copy|create|createBuffer|createBufferDetached|createFromArray|createTypedBuffer"
            + "|createTypedBufferDetached|cumsum|diag|empty|expandDims|eye|gemm|hstack|linspace|matmul|max|mean"
            + "|meshgrid|min|norm1|norm2|normmax|ones|onesLike|pile|prepend|prod|pullRows|repeat|reverse|rollAxis|rot90"
            + "|scalar|shuffle|sort|sortColumns|sortRows|sortWithIndices|specialConcat|squeeze|stack|std|stripOnes|sum"
            + "|tear|tile|toFlattened|tri|triu|valueArrayOf|var|vstack|where|zeros|zerosLike";

    /** These give addresses, identities or uninitialised memory, or make an array lie about itself. */
    private static final String NOT_COMPARABLE = "address|platformAddress|getId|ulike|close|destroy|markAsCompressed"
            + "|setShapeAndStride|setOrder|setConstant";

    private Sweep() {}

    /** Takes the file for the outcomes, and a pattern for the calls to leave out. */
    public static void main(String[] args) throws IOException {
        LinkedHashMap<String, Outcome> outcomes = new LinkedHashMap<>();
        for (Method method : methods()) {
            for (DataType type : TYPES) {
                for (Form form : Form.values()) {
                    String name = nameOf(method) + " " + type + " " + form;
                    if (isWorthCalling(method, type, form) && !name.matches(args[1])) {
                        call(method, new Arguments(method, type, form), name, outcomes);
                    }
                }
            }
        }
        try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(Path.of(args[0])))) {
            out.writeObject(outcomes);
        }
    }

    private static List<Method> methods() {
        Stream<Method> ofArrays = Stream.of(INDArray.class, DataBuffer.class, Transforms.class, BooleanIndexing.class)
                .flatMap(owner -> Stream.of(owner.getDeclaredMethods()))
                .filter(method -> !method.getName().matches(NOT_COMPARABLE));
        Stream<Method> ofNd4j = Stream.of(Nd4j.class.getDeclaredMethods())
                .filter(method -> method.getName().matches(OF_ND4J));
        // The last argument of these says whether to leave the memory uninitialised.
        return Stream.concat(ofArrays, ofNd4j).filter(method -> Modifier.isPublic(method.getModifiers()))
                .filter(method -> !nameOf(method).matches("Nd4j.createBuffer.*long,boolean[)]"))
                .sorted(Comparator.comparing(Sweep::nameOf)).collect(Collectors.toList());
    }

    /** Every type meets a matrix. The layout and the type have little to do with each other. */
    private static boolean isWorthCalling(Method method, DataType type, Form form) {
        List<Class<?>> typed = List.of(INDArray.class, INDArray[].class, DataBuffer.class, DataType.class,
                Collection.class);
        if (parametersOf(method).stream().noneMatch(typed::contains)) {
            return type == DataType.FLOAT;
        }
        return form == Form.MATRIX || type == DataType.FLOAT || type == DataType.INT64;
    }

    /** The receiver comes first. */
    private static List<Class<?>> parametersOf(Method method) {
        List<Class<?>> parameters = new ArrayList<>(List.of(method.getParameterTypes()));
        if (!Modifier.isStatic(method.getModifiers())) {
            parameters.add(0, method.getDeclaringClass());
        }
        return parameters;
    }

    private static String nameOf(Method method) {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName()
                + Stream.of(method.getParameterTypes()).map(Class::getSimpleName)
                        .collect(Collectors.joining(",", "(", ")"));
    }

    private static void call(Method method, Arguments arguments, String name, Map<String, Outcome> outcomes) {
        if (!parametersOf(method).stream().allMatch(arguments::canMake)) {
            return;
        }
        List<Object> objects = parametersOf(method).stream().map(arguments::make).collect(Collectors.toList());
        int first = objects.size() - method.getParameterCount();
        try {
            Object result = method.invoke(objects.isEmpty() ? null : objects.get(0),
                    objects.subList(first, objects.size()).toArray());
            objects.removeIf(object -> !(object instanceof INDArray || object instanceof DataBuffer
                    || object instanceof INDArray[] || object instanceof List));
            objects.add(0, result);
            outcomes.put(name, new Outcome(objects));
        } catch (InvocationTargetException e) {
            outcomes.put(name, new Outcome(e.getCause()));
        } catch (IllegalAccessException | RuntimeException e) {
            outcomes.put(name, new Outcome(e));
        }
    }
}
