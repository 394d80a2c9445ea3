package nd4jrs.cliffs;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import nd4jrs.Native;

/** One way to run an op, at any size. It grows step by step, and stops once it is slow, so a cliff cannot stall it. */
final class Series {
    private static final List<String> COUNTERS =
            List.of("launches", "waits", "downloads", "kernel_bytes", "multiplications");
    /** By how much the elements grow in a step. */
    private static final double STEP = 8;
    private static final int RUNS = 3;
    /** A twin is first tried this many steps below the last size. */
    private static final int TRIAL_STEPS = 2;

    private final String layout;
    private final int power;
    private final LongFunction<Work> work;

    /** The work's elements grow as about this power of the factor that it is made with. */
    Series(String layout, int power, LongFunction<Work> work) {
        this.layout = layout;
        this.power = power;
        this.work = work;
    }

    /** The figures of the largest size that was reached, and the error that ended the series, if one did. */
    Map<String, Object> measure(Rates rates, long maxElements, double maxSeconds) {
        Map<String, Object> row = new LinkedHashMap<>(Map.of("layout", layout));
        List<Map<String, Object>> calls = new ArrayList<>();
        long reached = 0;
        long factor = 1;
        while (factor > reached) {
            try (Work sized = work.apply(factor)) {
                double room = (double) maxElements / Math.max(sized.elements(), 1);
                if (factor > 1 && room < 1 / 2.0) {
                    // Its outputs grow faster than its inputs.
                    factor = (long) Math.sqrt((double) reached * factor);
                    continue;
                }
                reached = factor;
                double seconds = measure(sized, rates, maxSeconds, row);
                calls.add(sized.call());
                row.put("calls", List.of(calls.get(Math.max(calls.size() - 1 - TRIAL_STEPS, 0)),
                        calls.get(calls.size() - 1)));
                if (room < 2 || seconds > maxSeconds / STEP || factor > maxElements) {
                    return row;
                }
                // The smallest sizes are quick whatever the op does with them.
                double step = factor == 1 ? STEP * STEP : STEP;
                factor = Math.max(factor + 1, (long) (factor * Math.pow(Math.min(room, step), 1.0 / power)));
            } catch (RuntimeException e) {
                // Growth's trials had an odd factor, and an op may need that.
                if (factor % 2 == 1) {
                    row.put("error", e.toString());
                    return row;
                }
                factor++;
            }
        }
        return row;
    }

    /** The first run loads kernels and allocates, and is not timed. */
    private static double measure(Work work, Rates rates, double maxSeconds, Map<String, Object> row) {
        int runs = Rates.seconds(work::run, 1) > maxSeconds / STEP ? 1 : RUNS;
        long[] before = COUNTERS.stream().mapToLong(Native::counter).toArray();
        double seconds = Rates.seconds(work::run, runs);
        for (int i = 0; i < before.length; i++) {
            row.put(COUNTERS.get(i), (Native.counter(COUNTERS.get(i)) - before[i]) / runs);
        }
        row.put("shapes", work.toString());
        row.put("bytes", work.deviceBytes() + work.busBytes());
        row.put("seconds", seconds);
        row.put("floor", rates.floor(work, (Long) row.get("multiplications")));
        return seconds;
    }
}
