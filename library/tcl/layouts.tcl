# The structs of Tcl 8.6, under Tcl's own names for them and their members. A pointer or a size_t
# is a `word`, so that each is right for any word size. An array that runs on past the end of its
# struct has no elements here.

# Values.

memview::struct tcl::Obj {
    int refCount  word bytes  int length  word typePtr
    {union {
        {struct {word ptr1  word ptr2}} {}
        long longValue  i64 wideValue  f64 doubleValue
    }} internalRep
}
memview::struct tcl::ObjType {
    word name  word freeIntRepProc  word dupIntRepProc  word updateStringProc  word setFromAnyProc
}
memview::struct tcl::List {
    int refCount  int maxElemCount  int elemCount  int canonicalFlag  word elements[0]
}
memview::struct tcl::Dict {
    tcl::HashTable table  word entryChainHead  word entryChainTail
    int epoch  word refCount  word chain
}
memview::struct tcl::ChainEntry {tcl::HashEntry entry  word prevPtr  word nextPtr}
memview::struct tcl::DictSearch {word next  int epoch  word dictionaryPtr}
memview::struct tcl::String {
    int numChars  int allocated  int maxChars  int hasUnicode  u16 unicode[0]
}
memview::struct tcl::ByteArray {u32 used  u32 allocated  u8 bytes[0]}
memview::struct tcl::Bignum {int used  int alloc  int sign  word dp}
memview::struct tcl::FsPath {
    word translatedPathPtr  word normPathPtr  word cwdPtr  int flags
    word nativePathPtr  int filesystemEpoch  word fsPtr
}
memview::struct tcl::Regexp {
    int flags
    {struct {
        int re_magic  word re_nsub  long re_info  int re_csize
        word re_endp  word re_guts  word re_fns
    }} re
    word string  word objPtr  word globObjPtr  word matches  long details[2]  int refCount
}
memview::struct tcl::IndexRep {word tablePtr  int offset  int index}
memview::struct tcl::EnsembleCmdRep {int epoch  word token  word fix  word hPtr}
memview::struct tcl::ResolvedNsName {word nsPtr  word refNsPtr  int refCount}
memview::struct tcl::ResolvedCmdName {
    word cmdPtr  word refNsPtr  long refNsId  int refNsCmdEpoch  int cmdEpoch  int refCount
}
memview::struct tcl::ResolvedChanName {word statePtr  word interp  int epoch  int refCount}

# Tables.

memview::struct tcl::HashTable {
    word buckets  word staticBuckets[4]
    int numBuckets  int numEntries  int rebuildSize  int downShift  int mask  int keyType
    word findProc  word createProc  word typePtr
}

# A key that is a string starts at `key`, and runs on.
memview::struct tcl::HashEntry {word nextPtr  word tablePtr  word hash  word clientData  word key}
memview::struct tcl::LiteralTable {
    word buckets  word staticBuckets[4]  int numBuckets  int numEntries  int rebuildSize  int mask
}
memview::struct tcl::LiteralEntry {word nextPtr  word objPtr  int refCount  word nsPtr}

# Interpreters.

memview::struct tcl::Interp {
    word result  word freeProc  int errorLine  word stubTable  word handle  word globalNsPtr
    word hiddenCmdTablePtr  word interpInfo  tcl::HashTable extra
    int numLevels  int maxNestingDepth  word framePtr  word varFramePtr  word activeVarTracePtr
    int returnCode  word rootFramePtr  word lookupNsPtr
    word appendResult  int appendAvl  int appendUsed
    tcl::HashTable packageTable  word packageUnknown
    int cmdCount  int evalFlags  int unused1  tcl::LiteralTable literalTable  int compileEpoch
    word compiledProcPtr  word resolverPtr  word scriptFile  int flags  long randSeed
    word tracePtr  word assocData  word execEnvPtr  word emptyObjPtr
    char resultSpace[201]  word objResultPtr  word threadId
    word activeCmdTracePtr  word activeInterpTracePtr  int tracesForbiddingInline
    word returnOpts  word errorInfo  word eiVar  word errorCode  word ecVar  int returnLevel
    {struct {
        int active  int granularityTicker  int exceeded
        int cmdCount  word cmdHandlers  int cmdGranularity
        long time[2]  word timeHandlers  int timeGranularity  word timeEvent
        tcl::HashTable callbacks
    }} limit
    {struct {word sourceObjs  int numRemovedObjs  int numInsertedObjs}} ensembleRewrite
    word chanMsg  word cmdFramePtr  word invokeCmdFramePtr  int invokeWord
    word linePBodyPtr  word lineBCPtr  word lineLABCPtr  word lineLAPtr  word scriptCLLocPtr
    int packagePrefer  tcl::HashTable varTraces  tcl::HashTable varSearches
    word allocCache  word pendingObjDataPtr  word asyncReadyPtr  word objectFoundation
    word deferredCallbacks  word asyncCancel  word asyncCancelMsg
    word errorStack  word upLiteral  word callLiteral  word innerLiteral  word innerContext
    int resetErrorStack
}
memview::struct tcl::InterpInfo {
    {struct {tcl::HashTable childTable  word targetsPtr}} parent
    tcl::Child child
}
memview::struct tcl::Child {
    word parentInterp  word childEntryPtr  word childInterp  word interpCmd
    tcl::HashTable aliasTable
}
memview::struct tcl::Alias {
    word token  word targetInterp  word childCmd  word aliasEntryPtr  word targetPtr
    int objc  word objPtr[0]
}
memview::struct tcl::AssocData {word proc  word clientData}
memview::struct tcl::AllocCache {word nextPtr  word owner  word firstObjPtr  int numObjects}
memview::struct tcl::Stubs {u32 magic  word hooks  word slots[0]}
memview::struct tcl::StubHooks {word tclPlatStubs  word tclIntStubs  word tclIntPlatStubs}

# Namespaces, variables and commands.

memview::struct tcl::Namespace {
    word name  word fullName  word clientData  word deleteProc  word parentPtr
    tcl::HashTable childTable  long nsId  word interp  int flags  int activationCount  int refCount
    tcl::HashTable cmdTable  tcl::VarHashTable varTable
    word exportArrayPtr  int numExportPatterns  int maxExportPatterns
    int cmdRefEpoch  int resolverEpoch  word cmdResProc  word varResProc  word compiledVarResProc
    int exportLookupEpoch  word ensembles  word unknownHandlerPtr
    int commandPathLength  word commandPathArray  word commandPathSourceList  word earlyDeleteProc
}
memview::struct tcl::VarHashTable {tcl::HashTable table  word nsPtr}

# By its flags, `value` leads to a Tcl_Obj, an array's VarHashTable or another Var.
memview::struct tcl::Var {int flags  word value}
memview::struct tcl::VarInHash {tcl::Var var  int refCount  tcl::HashEntry entry}
memview::struct tcl::VarTrace {word traceProc  word clientData  int flags  word nextPtr}
memview::struct tcl::Command {
    word hPtr  word nsPtr  int refCount  int cmdEpoch  word compileProc
    word objProc  word objClientData  word proc  word clientData  word deleteProc  word deleteData
    int flags  word importRefPtr  word tracePtr  word nreProc
}
memview::struct tcl::CommandTrace {
    word traceProc  word clientData  int flags  word nextPtr  int refCount
}
memview::struct tcl::EnsembleConfig {
    word nsPtr  word token  int epoch  word subcommandArrayPtr  tcl::HashTable subcommandTable
    word next  int flags  word subcommandDict  word subcmdList  word unknownHandler
    word parameterList  int numParameters
}
memview::struct tcl::Proc {
    word iPtr  int refCount  word cmdPtr  word bodyPtr  int numArgs  int numCompiledLocals
    word firstLocalPtr  word lastLocalPtr
}
memview::struct tcl::CompiledLocal {
    word nextPtr  int nameLength  int frameIndex  int flags  word defValuePtr  word resolveInfo
    char name[0]
}
memview::struct tcl::LocalCache {int refCount  int numVars  word varName0[0]}

# Bytecode.

memview::struct tcl::ByteCode {
    word interpHandle  int compileEpoch  word nsPtr  int nsEpoch  int refCount  u32 flags
    word source  word procPtr  word structureSize
    int numCommands  int numSrcBytes  int numCodeBytes  int numLitObjects  int numExceptRanges
    int numAuxDataItems  int numCmdLocBytes  int maxExceptDepth  int maxStackDepth
    word codeStart  word objArrayPtr  word exceptArrayPtr  word auxDataArrayPtr
    word codeDeltaStart  word codeLengthStart  word srcDeltaStart  word srcLengthStart
    word localCachePtr
}
memview::struct tcl::AuxData {word type  word clientData}
memview::struct tcl::ExtCmdLoc {int type  int start  word path  word loc  int nloc  int nuloc}
memview::struct tcl::ECL {int srcOffset  int nline  word line  word next}
memview::struct tcl::InstructionDesc {
    word name  int numBytes  int stackEffect  int numOperands  int opTypes[2]
}

# Execution.

memview::struct tcl::CallFrame {
    word nsPtr  int isProcCallFrame  int objc  word objv  word callerPtr  word callerVarPtr
    int level  word procPtr  word varTablePtr  int numCompiledLocals  word compiledLocals
    word clientData  word localCachePtr  word tailcallPtr
}
memview::struct tcl::CmdFrame {
    int type  int level  word line  int nline  word framePtr  word nextPtr
    {union {word path  {struct {word codePtr  word pc}} {}}} data
    word cmdObj  word cmd  int len  word litarg
}
memview::struct tcl::TEBCdata {
    word codePtr  word catchTop  word auxObjList  tcl::CmdFrame cmdFrame  word stack[0]
}
memview::struct tcl::ExecEnv {
    word execStackPtr  word constants[2]  word interp  word callbackPtr  word corPtr  int rewind
}
memview::struct tcl::ExecStack {
    word prevPtr  word nextPtr  word markerPtr  word endPtr  word tosPtr  word stackWords[0]
}
memview::struct tcl::NRE_callback {word procPtr  word data[4]  word nextPtr}
memview::struct tcl::CorContext {
    word framePtr  word varFramePtr  word cmdFramePtr  word lineLABCPtr
}
memview::struct tcl::CoroutineData {
    word cmdPtr  word eePtr  word callerEEPtr  tcl::CorContext caller  tcl::CorContext running
    word lineLABCPtr  word stackLevel  int auxNumLevels  int nargs
}

# TclOO.

memview::struct tcl::StaticList {int num  word list}
memview::struct tcl::DynamicList {int num  int size  word list}
memview::struct tcl::Foundation {
    word interp  word objectCls  word classCls  word ooNs  word defineNs  word objdefNs
    word helpersNs  int epoch  word tsdPtr  word unknownMethodNameObj
    word constructorName  word destructorName  word clonedName  word defineName
}
memview::struct tcl::Object {
    word fPtr  word namespacePtr  word command  word myCommand  word selfCls  word methodsPtr
    tcl::StaticList mixins  tcl::StaticList filters  word classPtr
    int refCount  int flags  int creationEpoch  int epoch
    word metadataPtr  word cachedNameObj  word chainCache  word mapMethodNameProc
    tcl::StaticList variables
}
memview::struct tcl::Class {
    word thisPtr  int flags  tcl::StaticList superclasses  tcl::DynamicList subclasses
    tcl::DynamicList instances  tcl::StaticList filters  tcl::StaticList mixins
    tcl::DynamicList mixinSubs  tcl::HashTable classMethods
    word constructorPtr  word destructorPtr  word metadataPtr
    word constructorChainPtr  word destructorChainPtr  word classChainCache
    tcl::StaticList variables
}
memview::struct tcl::Method {
    word typePtr  int refCount  word clientData  word namePtr
    word declaringObjectPtr  word declaringClassPtr  int flags
}
memview::struct tcl::MethodType {
    int version  word name  word callProc  word deleteProc  word cloneProc
}
memview::struct tcl::ProcedureMethod {
    int version  word procPtr  int flags  int refCount  word clientData
    word deleteClientdataProc  word cloneClientdataProc  word errProc
    word preCallProc  word postCallProc  word gfivProc
}
memview::struct tcl::ForwardMethod {word prefixObj}
memview::struct tcl::CallContext {word oPtr  int index  int skip  word callPtr}
memview::struct tcl::MInvoke {word mPtr  int isFilter  word filterDeclarer}
memview::struct tcl::CallChain {
    int objectCreationEpoch  int objectEpoch  int epoch  int flags  int refCount  int numChain
    word chain  tcl::MInvoke staticChain[4]
}
