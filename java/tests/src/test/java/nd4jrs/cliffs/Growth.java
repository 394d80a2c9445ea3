package nd4jrs.cliffs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;

/**
 * The ways in which a case can grow. A <em>dimension</em> is a smallest set of sizes that the op lets be multiplied
 * together, such as the inner size of a product. They are found by trying, so no op needs a description.
 */
final class Growth {
    private static final int TRIAL_FACTOR = 3;
    /** Among more axes of one size than this, only all of them together are tried. */
    private static final int MAX_SEARCHED_AXES = 7;

    final List<List<Place>> dimensions = new ArrayList<>();
    private final OpCall call;
    private final List<Values> arrays;
    private final List<Place> places;
    private final long smallOutputs;
    private final int rank;

    /** Throws if the case does not run as it is. */
    Growth(OpCall call) {
        this.call = call;
        arrays = Place.arraysOf(call);
        places = Place.allOf(call);
        try (Enlarged same = new Enlarged(call, List.of(), 1, Filling.REPEATED, 'c')) {
            same.run();
            smallOutputs = same.outputElements();
            rank = same.rank();
        }
        List<Long> sizes = places.stream().map(place -> place.size).distinct().sorted().collect(Collectors.toList());
        sizes.forEach(size -> subsets(axes(axis -> axis.size == size)).forEach(this::attempt));
        // An image's side, and that of the gradient of a smaller one.
        for (Place side : axes(axis -> axis.array == 0)) {
            attempt(axes(axis -> axis == side || axis.array == call.inputs.size() - 1 && axis.index == side.index));
        }
        // Units, and the four gates that each has. Or the parts of a concatenation, and its length.
        sizes.forEach(size -> attempt(axes(axis -> axis.size % size == 0)));
        attempt(axes(axis -> true));
        // Sizes that are given as numbers.
        if (dimensions.isEmpty()) {
            sizes.forEach(size -> attempt(free(place -> place.size == size)));
            free(place -> place.kind != Place.Kind.AXIS).forEach(number -> attempt(List.of(number)));
        }
    }

    /** Every dimension at once, and then each alone. */
    List<Series> series() {
        List<Series> series = new ArrayList<>();
        List<Place> all = dimensions.stream().flatMap(List::stream).collect(Collectors.toList());
        List<Filling> fillings = fillings(all).collect(Collectors.toList());
        if (!fillings.isEmpty()) {
            series.add(series("typical", all, fillings.get(0), 'c'));
            if (arrays.stream().anyMatch(array -> array.shape.length > 1)) {
                series.add(series("f order", all, fillings.get(0), 'f'));
            }
            if (fillings.containsAll(List.of(Filling.SPREAD, Filling.REPEATED))) {
                series.add(series("repeated indices", all, Filling.REPEATED, 'c'));
            }
        }
        for (List<Place> dimension : dimensions.size() > 1 ? dimensions : List.<List<Place>>of()) {
            fillings(dimension).findFirst().ifPresent(one -> series.add(series("one long axis", dimension, one, 'c')));
        }
        return series;
    }

    private Series series(String layout, List<Place> grown, Filling filling, char order) {
        long power = grown.stream().collect(Collectors.groupingBy(place -> place.array, Collectors.counting()))
                .values().stream().max(Comparator.naturalOrder()).orElseThrow();
        return new Series(layout, (int) power, factor -> new Enlarged(call, grown, factor, filling, order));
    }

    private void attempt(List<Place> candidate) {
        if (!candidate.isEmpty() && candidate.stream().allMatch(this::isFree)
                && fillings(candidate).findFirst().isPresent()) {
            dimensions.add(candidate);
        }
    }

    /** Those with which the op runs. */
    private Stream<Filling> fillings(List<Place> grown) {
        return Stream.of(Filling.values()).filter(filling -> filling == Filling.REPEATED || grown.stream()
                        .anyMatch(place -> place.kind == Place.Kind.AXIS && filling.changes(arrays.get(place.array))))
                .filter(filling -> runs(grown, filling));
    }

    /** A longer shape or list of axes may be accepted too. But it adds axes, or grows neither data nor result. */
    private boolean runs(List<Place> grown, Filling filling) {
        boolean growsData = grown.stream().anyMatch(place -> place.kind == Place.Kind.AXIS
                && (place.array == 0 || arrays.get(place.array).type.isFPType()));
        try (Enlarged larger = new Enlarged(call, grown, TRIAL_FACTOR, filling, 'c')) {
            if (larger.rank() != rank) {
                return false;
            }
            larger.run();
            Native.synchronize();
            return growsData || larger.outputElements() > smallOutputs;
        } catch (RuntimeException refusal) {
            return false;
        }
    }

    private boolean isFree(Place place) {
        return dimensions.stream().noneMatch(dimension -> dimension.contains(place));
    }

    private List<Place> free(Predicate<Place> test) {
        return places.stream().filter(this::isFree).filter(test).collect(Collectors.toList());
    }

    private List<Place> axes(Predicate<Place> test) {
        return free(test.and(place -> place.kind == Place.Kind.AXIS));
    }

    /** The smallest first. */
    private static List<List<Place>> subsets(List<Place> axes) {
        if (axes.size() > MAX_SEARCHED_AXES) {
            return Collections.singletonList(axes);
        }
        return IntStream.range(1, 1 << axes.size()).boxed().sorted(Comparator.comparing(Integer::bitCount))
                .map(bits -> IntStream.range(0, axes.size()).filter(i -> (bits >> i & 1) != 0).mapToObj(axes::get)
                        .collect(Collectors.toList()))
                .collect(Collectors.toList());
    }
}
