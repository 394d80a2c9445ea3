package nd4jrs.memory;

import org.nd4j.jita.workspace.CudaWorkspaceManager;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.abstracts.DummyWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.DebugMode;

/** Makes each workspace a {@link Workspace}. */
public class WorkspaceManager extends CudaWorkspaceManager {
    /** Each allocation asks for it, and the stock manager takes a lock to answer. */
    private volatile DebugMode mode = DebugMode.DISABLED;

    /** Called by ND4J, which finds this class in the backend's configuration. */
    public WorkspaceManager() {}

    @Override
    protected MemoryWorkspace newWorkspace(WorkspaceConfiguration configuration) {
        return newWorkspace(configuration, MemoryWorkspace.DEFAULT_ID);
    }

    @Override
    protected MemoryWorkspace newWorkspace(WorkspaceConfiguration configuration, String id) {
        return isBypassed() ? new DummyWorkspace() : new Workspace(configuration, id);
    }

    @Override
    protected MemoryWorkspace newWorkspace(WorkspaceConfiguration configuration, String id, int device) {
        return isBypassed() ? new DummyWorkspace() : new Workspace(configuration, id, device);
    }

    @Override
    public DebugMode getDebugMode() {
        return mode;
    }

    @Override
    public synchronized void setDebugMode(DebugMode newMode) {
        super.setDebugMode(newMode);
        mode = super.getDebugMode();
    }

    private boolean isBypassed() {
        return getDebugMode() == DebugMode.BYPASS_EVERYTHING;
    }
}
