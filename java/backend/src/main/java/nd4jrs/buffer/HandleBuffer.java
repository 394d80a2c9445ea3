package nd4jrs.buffer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntToLongFunction;
import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.indexer.Indexer;
import org.nd4j.jita.allocator.impl.AllocationPoint;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.enums.MemoryKind;
import org.nd4j.linalg.api.memory.enums.MirroringPolicy;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.nativeblas.OpaqueDataBuffer;

/**
 * The half of {@link DeviceBuffer} that owns memory, and hands out its addresses to those who insist.
 *
 * <p>A root buffer has a {@link Handle}. A view is only its root and an offset, and costs no native call. Neither
 * remembers an address, nor which side is fresh: the library alone knows those.
 */
abstract class HandleBuffer extends BaseCudaDataBuffer {
    private static final long serialVersionUID = 1;
    /** A larger buffer in a workspace takes its host side from there, so that it need not await a collection. */
    private static final long MAX_OWN_HOST_BYTES = 256;

    /** This buffer, unless it is a view. */
    private final transient HandleBuffer root;
    /** This and the fields below are a root's. */
    private transient Handle handle;
    private transient Scope scope;
    private transient long epoch;
    private transient boolean wantsWorkspaceHostSide;
    private transient boolean hasHadViews;

    HandleBuffer(DataType type, long length, boolean isZeroed, MemoryWorkspace workspace) {
        root = this;
        allocationMode = AllocationMode.MIXED_DATA_TYPES;
        attached = workspace != null;
        parentWorkspace = workspace;
        acquire(type, length, isZeroed);
    }

    /** The offset counts from the start of the root, as in all of ND4J. */
    HandleBuffer(HandleBuffer parent, long offset, long length) {
        root = parent.root;
        root.requireUnclosed();
        if (offset < 0 || offset > root.length || length < 0) {
            throw new IllegalArgumentException("cannot view " + length + " elements from element " + offset
                    + " of a buffer of " + root.length);
        }
        root.hasHadViews = true;
        allocationMode = AllocationMode.MIXED_DATA_TYPES;
        type = root.type;
        elementSize = root.elementSize;
        wrappedDataBuffer = root;
        originalBuffer = root;
        underlyingLength = root.length;
        ptrDataBuffer = root.handle;
        originalOffset = offset;
        this.offset = offset;
        this.length = length;
    }

    /** Gives a root new memory. The old goes when no view of its host side is left. */
    final void acquire(DataType newType, long newLength, boolean isZeroed) {
        if (root != this) {
            throw new IllegalStateException("a view cannot change its length or its type");
        }
        if (parentWorkspace == null || newLength <= 0) {
            handle = Handle.allocate(newType, newLength, isZeroed);
        } else {
            boolean isMirrored =
                    parentWorkspace.getWorkspaceConfiguration().getPolicyMirroring() == MirroringPolicy.FULL;
            long bytes = Math.multiplyExact(newLength, (long) newType.width());
            MemoryKind kind = isMirrored ? MemoryKind.DEVICE : MemoryKind.HOST;
            Pointer memory = parentWorkspace.alloc(bytes, kind, newType, false);
            handle = Handle.borrow(newType, newLength, memory.address(), isZeroed);
            wantsWorkspaceHostSide = isMirrored && bytes > MAX_OWN_HOST_BYTES;
            scope = parentWorkspace instanceof Scope ? (Scope) parentWorkspace : null;
            if (scope == null) {
                handle.deleteWhenCollected();
            } else {
                epoch = scope.epoch();
                scope.handles().add(handle);
            }
        }
        workspaceGenerationId = parentWorkspace == null ? 0 : parentWorkspace.getGenerationId();
        type = newType;
        elementSize = (byte) newType.width();
        length = newLength;
        underlyingLength = newLength;
        ptrDataBuffer = handle;
        allocationPoint = null;
        pointer = null;
        indexer = null;
    }

    /** The root's handle. Every use of the values comes through here. */
    final Handle handle() {
        root.requireUnclosed();
        if (isDiscarded()) {
            throw new ND4JIllegalStateException("The array is a leaked workspace pointer: its values went when the "
                    + "scope of the workspace [" + root.parentWorkspace.getId() + "] closed. Call detach() or "
                    + "leverageTo() on it before then.");
        }
        return root.handle.real();
    }

    /** The elements, if they have been set and have no memory yet. Otherwise null. */
    final long[] literalBits() {
        Literal literal = root == this && !released ? handle.literal() : null;
        return literal == null ? null : literal.bits;
    }

    /** Sets the first elements and returns true, if that needs no memory. */
    final boolean setLiteral(int count, IntToLongFunction bitsAt) {
        return root == this && !released && handle.setLiteral(count, bitsAt);
    }

    /** The same, for a use that may need a host side. */
    final Handle hostHandle() {
        Handle result = handle();
        if (root.wantsWorkspaceHostSide) {
            root.takeWorkspaceHostSide();
        }
        return result;
    }

    private synchronized void takeWorkspaceHostSide() {
        // A workspace serves only its open scope. At other times the library allocates the host side.
        if (wantsWorkspaceHostSide && parentWorkspace.isScopeActive()
                && parentWorkspace.getGenerationId() == workspaceGenerationId) {
            Pointer memory = parentWorkspace.alloc(length * elementSize, MemoryKind.HOST, type, false);
            handle.offerHostSide(memory.address(), null);
        }
        wantsWorkspaceHostSide = false;
    }

    final boolean isDiscarded() {
        return root.scope != null && root.scope.epoch() != root.epoch;
    }

    final boolean isInUse() {
        MemoryWorkspace workspace = root.parentWorkspace;
        return !root.released && (workspace == null
                || workspace.isScopeActive() && workspace.getGenerationId() == root.workspaceGenerationId
                || workspace.getWorkspaceType() == MemoryWorkspace.Type.CIRCULAR);
    }

    final boolean hasHadViews() {
        return root.hasHadViews;
    }

    /** Where an element is in the root's memory. A view may reach past its own length, which ND4J often understates. */
    final long byteOffset(long index, long count) {
        long first = offset + index;
        if (first < 0 || count > root.length - first) {
            throw new IndexOutOfBoundsException("elements " + first + " to " + (first + count - 1)
                    + " are not in a buffer of " + root.length);
        }
        return first * elementSize;
    }

    private void requireUnclosed() {
        if (released) {
            throw new IllegalStateException("You can't use DataBuffer once it was released");
        }
    }

    @Override
    protected final void initTypeAndSize() {}

    @Override
    public boolean isInScope() {
        return root.parentWorkspace == null || root.parentWorkspace.isScopeActive();
    }

    @Override
    public boolean sameUnderlyingData(DataBuffer other) {
        return other instanceof HandleBuffer && ((HandleBuffer) other).root == root;
    }

    @Override
    public long capacity() {
        return root.length;
    }

    @Override
    protected void release() {
        handle.release();
        if (allocationPoint != null) {
            allocationPoint.setReleased(true);
        }
        released = true;
        pointer = null;
        indexer = null;
    }

    // What follows serves stock code and programs that work with addresses.

    @Override
    public synchronized OpaqueDataBuffer getOpaqueDataBuffer() {
        Handle whole = handle().shared();
        if (offset != 0 && ptrDataBuffer == whole) {
            ptrDataBuffer = whole.view(offset * elementSize);
        }
        return ptrDataBuffer;
    }

    @Override
    public synchronized AllocationPoint getAllocationPoint() {
        if (allocationPoint == null) {
            allocationPoint = new AllocationPoint(getOpaqueDataBuffer(), length * elementSize) {
                @Override
                public Pointer getDevicePointer() {
                    AddressLoans.noteAddressTaken(handle());
                    return super.getDevicePointer();
                }
            };
        }
        return allocationPoint;
    }

    @Override
    public long platformAddress() {
        return getAllocationPoint().getDevicePointer().address();
    }

    @Override
    public void lazyAllocateHostPointer() {
        hostHandle().offerHostSide(0, null);
    }

    /** No op moves the host side of a numeric buffer. */
    @Override
    public void actualizePointerAndIndexer() {}

    @Override
    public Pointer pointer() {
        return root.addressPointer();
    }

    @Override
    public Pointer addressPointer() {
        hostHandle().exposeHostSide();
        return hostPointer();
    }

    @Override
    public Pointer getHostPointer() {
        return addressPointer();
    }

    @Override
    public long address() {
        return addressPointer().address();
    }

    @Override
    public Indexer indexer() {
        addressPointer();
        return indexer;
    }

    @Override
    public ByteBuffer getHostBuffer() {
        return asNio();
    }

    /** Unlike a pointer, a NIO buffer is kept alive by all that is derived from it. So its escape can end. */
    @Override
    protected ByteBuffer wrappedBuffer() {
        if (root.length == 0) {
            return ByteBuffer.allocateDirect(0).order(ByteOrder.nativeOrder());
        }
        Handle exposed = hostHandle();
        long token = exposed.exposeHostSide();
        ByteBuffer view = root.hostPointer().asByteBuffer();
        Reclaimer.runAfter(view, () -> exposed.withdrawHostView(token));
        return view;
    }

    private synchronized Pointer hostPointer() {
        if (pointer == null) {
            OpaqueDataBuffer memory = getOpaqueDataBuffer();
            super.actualizePointerAndIndexer();
            Reclaimer.runAfter(pointer, () -> Reachability.fence(memory));
        }
        return pointer;
    }

    @Override
    public void syncToPrimary() {
        hostHandle().syncToPrimary();
    }

    @Override
    public void syncToSpecial() {
        handle().syncToSpecial();
    }

    @Override
    public String getUniqueId() {
        return "BCDB_" + getAllocationPoint().getObjectId();
    }
}
