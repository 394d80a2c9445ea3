package nd4jrs.startup;

import java.io.IOException;
import java.nio.file.Path;
import nd4jrs.Profiler;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A tool that is injected as Nsight is gets the program's ranges, and one for each op. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class NvtxTest {
    /** It prints each call. The numbers are those of {@code nvtxTypes.h}. */
    private static final String TOOL = "int printf(const char*, ...); int fflush(void*);"
            + "long start(const char* name) { printf(\"<%s>\", name); return 77; }"
            + "void end(long id) { printf(\"<end %ld>\", id); fflush(0); }"
            + "int push(const char* name) { return printf(\"(%s\", name); }"
            + "int pop() { return printf(\")\"); }"
            + "struct Callbacks { unsigned long size; int (*table)(int, void****, unsigned*); };"
            + "int InitializeInjectionNvtx2(Callbacks* (*exported)(int)) {"
            + "  void*** slots; unsigned count;"
            + "  if (!exported(1)->table(1, &slots, &count) || count < 16) return 0;"
            + "  *slots[5] = (void*) start; *slots[7] = (void*) end;"
            + "  *slots[9] = (void*) push; *slots[11] = (void*) pop;"
            + "  return 1; }";

    @Test
    void rangesReachTheTool(@TempDir Path folder) throws IOException {
        Jvm.onEmulator().env("NVTX_INJECTION64_PATH", Libraries.build(folder.resolve("libtool.so"), TOOL).toString())
                .run(Work.class).assertSuccess().assertPrinted("<step\ufffd%s>(multiply)(Sum)<end 77>");
    }

    static final class Work {
        public static void main(String[] args) {
            INDArray values = Nd4j.rand(100);
            Profiler.Range range = Profiler.range("step\0%s");
            try (range) {
                values.muli(values).sumNumber();
            }
        }
    }
}
