package nd4jrs.harness;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import nd4jrs.support.TestSetup;
import org.nd4j.linalg.api.buffer.DataType;

/** The CPU backend's answers to one family of cases, or for some of them the reason why there are none. */
final class Recording implements Serializable {
    private static final long serialVersionUID = 1;

    private final HashMap<String, List<Answer>> answers = new HashMap<>();
    private final HashMap<String, String> faults = new HashMap<>();

    /** The file for the family as it is now compiled. */
    static Path file(Cases family) {
        return TestSetup.records().resolve(family.name() + "-" + Catalogue.fingerprint(family));
    }

    static Recording read(Cases family) {
        try (var in = new ObjectInputStream(new BufferedInputStream(Files.newInputStream(file(family))))) {
            return (Recording) in.readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw new IllegalStateException("cannot read the record of " + family.name(), e);
        }
    }

    /** Replaces the family's earlier records. A crash leaves no partial one. */
    void write(Cases family) throws IOException {
        try (var earlier = Files.newDirectoryStream(TestSetup.records(), family.name() + "-*")) {
            for (Path stale : earlier) {
                Files.delete(stale);
            }
        }
        Path partial = Files.createTempFile(TestSetup.records(), family.name() + "-", ".partial");
        try (var out = new ObjectOutputStream(new BufferedOutputStream(Files.newOutputStream(partial)))) {
            out.writeObject(this);
        }
        Files.move(partial, file(family), StandardCopyOption.ATOMIC_MOVE);
    }

    void put(int index, DataType type, List<Answer> outputs) {
        answers.put(key(index, type), outputs);
    }

    void putFault(int index, DataType type, String fault) {
        faults.put(key(index, type), fault);
    }

    List<Answer> get(int index, DataType type) {
        String fault = faults.get(key(index, type));
        if (fault != null) {
            throw new AssertionError("no oracle, so use expect() or other types(): the CPU backend " + fault);
        }
        return answers.get(key(index, type));
    }

    private static String key(int index, DataType type) {
        return index + " " + type;
    }
}
