package nd4jrs.fuzz;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Timer;
import java.util.TimerTask;
import org.bytedeco.javacpp.Pointer;

/** Keeps the current call in a file, where it outlives a crash, and ends a process whose call runs away. */
final class Journal extends TimerTask {
    private static final long MOST_GROWTH_BYTES = 2L << 30;
    private static final int TICK_MILLIS = 100;
    /** Far longer than any call takes, even on a busy machine or under a sanitizer. */
    private static final int MOST_TICKS = 30_000 / TICK_MILLIS;

    private final RandomAccessFile file;
    private volatile int calls;
    private int watchedCall;
    private int ticks;
    private long residentBefore = Pointer.physicalBytes();

    Journal(Path path) throws IOException {
        file = new RandomAccessFile(path.toFile(), "rw");
        new Timer(true).schedule(this, 0, TICK_MILLIS);
    }

    /** The position of the last op, and its call. */
    static String[] read(Path path) throws IOException {
        return Files.readString(path).lines().limit(2).toArray(String[]::new);
    }

    void note(int position, String call) {
        calls++;
        try {
            file.seek(0);
            file.write((position + "\n" + call + "\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void run() {
        long resident = Pointer.physicalBytes();
        if (watchedCall != calls) {
            watchedCall = calls;
            ticks = 0;
            residentBefore = resident;
        } else if (++ticks > MOST_TICKS) {
            halt("the call hangs");
        } else if (resident - residentBefore > MOST_GROWTH_BYTES) {
            halt("the call is filling the host's memory");
        }
    }

    private static void halt(String reason) {
        System.out.println(reason);
        Runtime.getRuntime().halt(1);
    }
}
