# The structs that only a survey of the heap needs. They are written as in layouts.tcl.

::memview::core::require tcl/tables

# The allocator. A cache has a tcl::Bucket for each size of block.

memview::struct tcl::Block {
    {union {word next  {struct {u8 magic1  u8 bucket  u8 unused  u8 magic2}} {}}} {}
    word reqSize  u8 data[0]
}
memview::struct tcl::Bucket {
    word firstPtr  word lastPtr
    long numFree  long numRemoves  long numInserts  long numWaits  long numLocks  long totalAssigned
}
memview::struct tcl::Cache {
    word nextPtr  word owner  word firstObjPtr  int numObjects  word lastPtr  int totalAssigned
    tcl::Bucket buckets[0]
}

# Channels.

memview::struct tcl::ChannelState {
    word channelName  int flags  word encoding
    word inputEncodingState  int inputEncodingFlags
    word outputEncodingState  int outputEncodingFlags
    int inputTranslation  int outputTranslation  int inEofChar  int outEofChar
    int unreportedError  int refCount  word closeCbPtr  word outputStage
    word curOutPtr  word outQueueHead  word outQueueTail
    word saveInBufPtr  word inQueueHead  word inQueueTail
    word chPtr  int interestMask  word scriptRecordPtr  int bufSize  word timer
    word csPtrR  word csPtrW  word topChanPtr  word bottomChanPtr  word nextCSPtr
    word managingThread  word chanMsg  word unreportedMsg  int epoch
}
memview::struct tcl::Channel {
    word state  word instanceData  word typePtr  word downChanPtr  word upChanPtr
    word inQueueHead  word inQueueTail  int refCount
}
memview::struct tcl::ChannelBuffer {
    int refCount  int nextAdded  int nextRemoved  int bufLength  word nextPtr  char buf[0]
}
memview::struct tcl::EventScriptRecord {
    word chanPtr  word scriptPtr  word interp  int mask  word nextPtr
}

# What an interpreter keeps beside its namespaces.

memview::struct tcl::AfterAssocData {word interp  word firstAfterPtr}
memview::struct tcl::AfterInfo {word assocPtr  word commandPtr  int id  word token  word nextPtr}
memview::struct tcl::ErrAssocData {word interp  word cmdPrefix  word firstBgPtr  word lastBgPtr}
memview::struct tcl::BgError {word errorMsg  word returnOpts  word nextPtr}
memview::struct tcl::Package {word version  word availPtr  word clientData}
memview::struct tcl::PkgAvail {word version  word script  word nextPtr}
memview::struct tcl::ClockClientData {word refCount  word literals}
memview::struct tcl::QCCD {word pkg  word interp  word encoding}
memview::struct tcl::ImportRef {word importedCmdPtr  word nextPtr}
memview::struct tcl::OOResVarInfo {
    word fetchProc  word deleteProc  word variableObj  word cachedObjectVar
}

# What the loops of [memview::survey] need to know, in the order in which it reads them.
proc ::memview::tcl::heapLayout {space} {
    set header [sizeOf $space tcl::Block]
    set leastBlock [expr {2 * $header}]
    set buckets [expr {11 - $leastBlock / 32}]
    set at [list memview::offsetof $space]
    dict create \
        objSize [sizeOf $space tcl::Obj] \
        objRefCount [{*}$at tcl::Obj refCount] \
        objBytes [{*}$at tcl::Obj bytes] \
        objLength [{*}$at tcl::Obj length] \
        objType [{*}$at tcl::Obj typePtr] \
        objLink [{*}$at tcl::Obj internalRep ptr1] \
        batchCount 800 \
        typeName [{*}$at tcl::ObjType name] \
        typeFree [{*}$at tcl::ObjType freeIntRepProc] \
        tableBuckets [{*}$at tcl::HashTable buckets] \
        tableShift [{*}$at tcl::HashTable downShift] \
        tableMask [{*}$at tcl::HashTable mask] \
        entryNext [{*}$at tcl::HashEntry nextPtr] \
        entryKey [{*}$at tcl::HashEntry key] \
        entryData [{*}$at tcl::HashEntry clientData] \
        interpCache [{*}$at tcl::Interp allocCache] \
        cacheSize [expr {[sizeOf $space tcl::Cache] + $buckets * [sizeOf $space tcl::Bucket]}] \
        cacheNext [{*}$at tcl::Cache nextPtr] \
        cacheObjects [{*}$at tcl::Cache firstObjPtr] \
        cacheBuckets [{*}$at tcl::Cache buckets] \
        bucketSize [sizeOf $space tcl::Bucket] \
        bucketFirst [{*}$at tcl::Bucket firstPtr] \
        bucketCount $buckets \
        blockSize $header \
        blockMagic1 [{*}$at tcl::Block magic1] \
        blockBucket [{*}$at tcl::Block bucket] \
        blockMagic2 [{*}$at tcl::Block magic2] \
        blockRequest [{*}$at tcl::Block reqSize] \
        magic 0xef \
        leastBlock $leastBlock
}
