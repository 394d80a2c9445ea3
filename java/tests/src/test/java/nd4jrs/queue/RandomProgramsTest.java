package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import nd4jrs.Native;
import nd4jrs.support.Jvm;
import org.junit.jupiter.api.Test;

/** Whatever is fused, dropped or put off, a program reads the same bits, and the right values. */
final class RandomProgramsTest {
    /** {@code LAZY_PROGRAMS} in the environment gives a longer run. */
    private static final int PROGRAMS = Integer.parseInt(System.getenv().getOrDefault("LAZY_PROGRAMS", "64"));
    private static final int THREADS = 3;
    private static final int[] SIDES = {4, 7, 12, 33};
    /** Only from here on are results left unstored. */
    private static final int LARGE_SIDE = 1025;
    private static final int LARGE_EVERY = 32;

    @Test
    void theyGiveTheSameBitsLazilyAsOneOpAtATime() throws IOException {
        List<String> reference = digests(new Jvm().env("ND4J_RS_LAZY", "0"));
        assertEquals(PROGRAMS, reference.size());
        Jvm tight = new Jvm().env("ND4J_RS_MEMORY_LIMIT", "400M").env("ND4J_RS_POISON", "1");
        assertEquals(reference, digests(tight.env("ND4J_RS_LAUNCH_THREAD", "1")));
    }

    private static List<String> digests(Jvm jvm) throws IOException {
        String output = jvm.run(Programs.class, String.valueOf(PROGRAMS)).assertSuccess().output();
        return output.lines().filter(line -> line.startsWith("program ")).collect(Collectors.toList());
    }

    /** The threads share one command list. */
    static final class Programs {
        public static void main(String[] args) throws InterruptedException, ExecutionException {
            ExecutorService threads = Executors.newFixedThreadPool(THREADS);
            List<Future<Long>> digests = new ArrayList<>();
            for (int seed = 0; seed < Integer.parseInt(args[0]); seed++) {
                boolean isLarge = seed / 2 % (LARGE_EVERY / 2) == 0;
                int side = isLarge ? LARGE_SIDE : SIDES[seed / 2 % SIDES.length];
                RandomProgram program = new RandomProgram(seed, side, seed % 2 == 0);
                digests.add(threads.submit(() -> program.run(isLarge ? 20 : 120)));
            }
            threads.shutdown();
            for (int seed = 0; seed < digests.size(); seed++) {
                System.out.print("program " + seed + ": ");
                System.out.println(digests.get(seed).get());
            }
            System.out.println(Native.counter("overtakes") + " reads passed earlier work");
        }
    }
}
