# What each of Tcl's structs owns, and which values it holds references to. heapplan.tcl explains
# the language. A block that no shape leads to is still found, and its words are taken as pointers.

::memview::core::require tcl/heapplan tcl/heapruntime

# Values.
namespace eval ::memview::tcl::plan {
    rep {int} {equalsInteger internalRep.longValue}
    rep {wideInt} {equalsInteger internalRep.wideValue}
    rep {double} {equalsBytes &internalRep.doubleValue 8}
    rep {bytearray} {
        equalsBytes &internalRep.ptr1->ByteArray.bytes internalRep.ptr1->ByteArray.used
        owns internalRep.ptr1
    }
    rep {string} {
        equalsBytes &internalRep.ptr1->String.unicode internalRep.ptr1->String.numChars 2
        owns internalRep.ptr1
    }
    rep {index} {owns internalRep.ptr1}
    rep {encoding {TclOO method name}} {keeps internalRep.ptr1}

    # All but the digits of a small one are packed into 31 bits.
    rep {bignum} {
        owns internalRep.ptr1
        when {internalRep.ptr2 & 0x80000000} {owns internalRep.ptr1->Bignum.dp}
    }

    # Each may outlive what it names.
    rep {cmdName} {
        owns internalRep.ptr1
        keeps internalRep.ptr1->ResolvedCmdName.cmdPtr
    }
    rep {nsName} {
        owns internalRep.ptr1
        keeps internalRep.ptr1->ResolvedNsName.nsPtr
    }
    rep {channel} {
        owns internalRep.ptr1
        keeps internalRep.ptr1->ResolvedChanName.statePtr
    }
    rep {ensembleCommand} {
        owns internalRep.ptr1
        holds internalRep.ptr1->EnsembleCmdRep.fix "the full spelling"
        keeps internalRep.ptr1->EnsembleCmdRep.token
    }
    rep {localVarName} {holds internalRep.ptr1 "the local's name"}
    rep {parsedVarName} {
        holds internalRep.ptr1 "the array's name"
        when {internalRep.ptr1 != 0} {owns internalRep.ptr2}
    }

    # A path that is already normal points to itself, and holds no reference for that.
    rep {path} {enter this PathValue}
    view PathValue Obj {enter internalRep.ptr1 Path}
    part Path FsPath {
        when {translatedPathPtr != &PathValue} {holds translatedPathPtr "the translated form"}
        when {normPathPtr != &PathValue} {holds normPathPtr "the normal form"}
        holds cwdPtr "the directory"
        mayHold nativePathPtr "the native form"
    }

    rep {regexp} {enter internalRep.ptr1 Regexp}
    shared Regexp Regexp "compiled regexp" {
        holds globObjPtr "the glob form"
        owns matches
        keeps re.re_guts
    }

    rep {list} {
        equalsElements
        enter internalRep.ptr1 List
    }
    shared List List "shared list store" {
        holdsEach &elements elemCount "element <number i>"
    }

    rep {dict} {
        equalsElements
        enter internalRep.ptr1 Dict
    }
    rep {dictIterator} {
        owns internalRep.ptr1
        holds internalRep.ptr2 "the dict"
        enter internalRep.ptr1->DictSearch.dictionaryPtr Dict
    }
    shared Dict Dict "shared dict store" {
        owns table.buckets
        chain entryChainHead nextPtr DictEntry
    }
    part DictEntry ChainEntry {
        holds entry.key {the key "<value entry.key>"}
        holds entry.clientData {entry "<value entry.key>"}
    }

    # A type that an extension defines.
    view ForeignRep Obj {
        mayHold internalRep.ptr1 "the internal representation"
        mayHold internalRep.ptr2 "the internal representation"
    }
}

# Code.
namespace eval ::memview::tcl::plan {
    rep {bytecode exprcode substcode assemblecode} {enter internalRep.ptr1 ByteCode}
    shared ByteCode ByteCode "running bytecode" {
        holdsEach objArrayPtr numLitObjects "literal <number i>"
        each auxDataArrayPtr numAuxDataItems AuxData
        enter localCachePtr LocalNames
        lookup interpHandle->word->Interp.lineBCPtr this CommandLines
        keeps interpHandle
    }
    view AuxData AuxData {keeps clientData}
    shared LocalNames LocalCache "shared names of locals" {
        holdsEach &varName0 numVars "the name of a local"
    }
    part CommandLines ExtCmdLoc {
        holds path "the source file"
        owns loc
        each loc nuloc WordLines
    }
    view WordLines ECL {owns line}

    rep {procbody} {enter internalRep.ptr1 Proc}
    rep {lambdaExpr} {
        enter internalRep.ptr1 Proc
        holds internalRep.ptr2 "the namespace's name"
    }
    shared Proc Proc "shared proc" {
        holds bodyPtr "the body"
        chain firstLocalPtr nextPtr Parameter
        lookup iPtr->Interp.linePBodyPtr this BodyLine
    }

    # Only TclOO's resolver keeps the variable's name just there.
    part Parameter CompiledLocal {
        holds defValuePtr "the default for <string &name>"
        when {resolveInfo->OOResVarInfo.variableObj->Obj.bytes != 0
              && resolveInfo->OOResVarInfo.variableObj->Obj.length == nameLength} {
            owns resolveInfo
            holds resolveInfo->OOResVarInfo.variableObj "the name of a declared variable"
            keeps resolveInfo->OOResVarInfo.cachedObjectVar
        } {
            keeps resolveInfo
        }
    }
    part BodyLine CmdFrame {
        holds data.path "the source file"
        owns line
    }
}

# Variables. The flags are VAR_ARRAY and VAR_LINK.
namespace eval ::memview::tcl::plan {
    view Contents Var {
        when {flags & 0x1} {
            enter value Elements
        } {flags & 0x2} {
            keeps value
        } {
            holds value ""
        }
    }
    part Elements VarHashTable {table table ElementEntry}
    part ElementEntry HashEntry {
        owns clientData
        holds key "the name of element <value key>"
        enter clientData Contents "(<value key>)"
    }

    part VariableEntry HashEntry {enter clientData Variable}
    object Variable VarInHash {
        type variable  is owner
        name "<prefix entry.tablePtr->VarHashTable.nsPtr->Namespace.fullName>::<value\
            entry.key><suffix entry.tablePtr->VarHashTable.nsPtr->Namespace.interp>"
    } {
        holds entry.key "the name"
        enter this Contents
    }

    # One that is counted with its TclOO object.
    part MemberEntry HashEntry {
        owns clientData
        holds key "the name of variable <value key>"
        enter clientData Contents "variable <value key>"
    }
}

# Namespaces and commands. What a command is shows in how its data points back to it.
namespace eval ::memview::tcl::plan {
    object Namespace Namespace {
        type namespace  is owner  name "namespace <string fullName><suffix interp>"
    } {
        enter this Whose
        enter this NamespaceContents
        table varTable.table VariableEntry
    }
    view NamespaceContents Namespace {
        owns name fullName exportArrayPtr
        when {commandPathLength != 0} {owns commandPathArray}
        each exportArrayPtr numExportPatterns Pattern
        holds unknownHandlerPtr "the unknown handler"
        table childTable ChildEntry
        table cmdTable CommandEntry
    }
    view Pattern word {owns this->word}
    part ChildEntry HashEntry {
        when {clientData->Namespace.clientData->Object.namespacePtr == clientData} {
            enter clientData->Namespace.clientData Object
        } {
            enter clientData Namespace
        }
    }

    # memview's own are ::memview, what is in it, and the instances of its classes.
    view Whose Namespace {
        when {self && fullName is ::memview} mine {self && fullName starts ::memview::} mine \
            {self && clientData->Object.namespacePtr == this} {
                enter clientData->Object.selfCls->Class.thisPtr->Object.command->Command.nsPtr Whose
            }
    }

    part CommandEntry HashEntry {enter clientData AnyCommand}
    view AnyCommand Command {
        when {objClientData->Proc.cmdPtr == this
              && objClientData->Proc.iPtr == nsPtr->Namespace.interp} {
            enter this ProcCommand
        } {objClientData->CoroutineData.cmdPtr == this
           && objClientData->CoroutineData.eePtr->ExecEnv.corPtr == objClientData} {
            enter this CoroutineCommand
        } {objClientData != 0
           && objClientData->Object.namespacePtr->Namespace.clientData == objClientData
           && objClientData->Object.fPtr == nsPtr->Namespace.interp->Interp.objectFoundation} {
            # Its object owns it.
        } {
            enter this OtherCommand
        }
    }
    view CommandBasics Command {
        chain importRefPtr nextPtr Import
        chain tracePtr nextPtr CommandTrace
    }
    part CommandTrace CommandTrace {keeps clientData}
    part Import ImportRef {}

    object ProcCommand Command {
        type proc  is owner  name "<command this><suffix nsPtr->Namespace.interp>"
    } {
        enter this CommandBasics
        enter objClientData Proc
    }
    object CoroutineCommand Command {
        type coroutine  is owner  name "<command this><suffix nsPtr->Namespace.interp>"
    } {
        enter this CommandBasics
        enter objClientData Coroutine
    }
    object OtherCommand Command {
        type command  is owner  name "<command this><suffix nsPtr->Namespace.interp>"
    } {
        enter this CommandBasics
        when {objClientData->EnsembleConfig.token == this && deleteData == objClientData
              && objClientData->EnsembleConfig.nsPtr->Namespace.interp == nsPtr->Namespace.interp} {
            enter objClientData->EnsembleConfig.nsPtr Whose
            enter objClientData Ensemble
        } {objClientData->Alias.childCmd == this
           && objClientData->Alias.aliasEntryPtr->HashEntry.clientData == objClientData} {
            enter objClientData Alias
        } {nsPtr->Namespace.fullName is ::tcl::clock
           && objClientData->ClockClientData.literals->word(1)->Obj.bytes starts {%a %b}} {
            enter objClientData Clock
        } {&hPtr->HashEntry.key is pkgconfig && deleteData == objClientData
           && objClientData->QCCD.interp == nsPtr->Namespace.interp} {
            owns objClientData objClientData->QCCD.encoding
            holds objClientData->QCCD.pkg "the package's name"
        } {
            mayHold objClientData "the client data"
            when {clientData != this} {mayHold clientData "the client data"}
            when {deleteData != objClientData && deleteData != clientData} {
                mayHold deleteData "the client data"
            }
        }
    }

    part Ensemble EnsembleConfig {
        holds subcommandDict "the map"
        holds subcmdList "the subcommands"
        holds unknownHandler "the unknown handler"
        holds parameterList "the parameters"
        when {subcommandTable.numEntries != 0} {owns subcommandArrayPtr}
        table subcommandTable Subcommand
    }
    part Subcommand HashEntry {holds clientData "subcommand <string &key>"}
    shared Clock ClockClientData "clock's constants" {
        owns literals
        enter &literals->Block(-1) Constants
    }
    view Constants Block {
        when {magic1 == 0xef && magic2 == 0xef} {holdsUpTo &data &data(reqSize) "a constant"}
    }
    part Alias Alias {
        holds token "the name"
        holdsEach &objPtr objc "word <number i> of the target"
    }
}

# TclOO. An object is counted with its commands, its namespace and its variables.
namespace eval ::memview::tcl::plan {
    object Object Object {
        type "<command selfCls->Class.thisPtr->Object.command>"  is class
        name "<command command><suffix fPtr->Foundation.interp>"
    } {
        enter namespacePtr Whose
        enter command->Command.nsPtr Whose
        owns namespacePtr command myCommand methodsPtr chainCache
        ownsLists num mixins filters variables
        enter namespacePtr NamespaceContents
        table namespacePtr->Namespace.varTable.table MemberEntry
        enter command CommandBasics
        enter myCommand CommandBasics
        table methodsPtr->HashTable MethodEntry
        table chainCache->HashTable CachedCall
        holds cachedNameObj "the name"
        holdsEach filters.list filters.num "a filter"
        holdsEach variables.list variables.num "a declared variable"
        enter classPtr Class
        keeps metadataPtr
    }

    part Class Class {
        ownsLists num superclasses filters mixins variables
        ownsLists size subclasses instances mixinSubs
        owns classChainCache
        table classMethods MethodEntry
        table classChainCache->HashTable CachedCall
        enter constructorPtr Method "the constructor"
        enter destructorPtr Method "the destructor"
        enter constructorChainPtr CallChain
        enter destructorChainPtr CallChain
        holdsEach filters.list filters.num "a filter"
        holdsEach variables.list variables.num "a declared variable"
        keeps metadataPtr
    }
    part CachedCall HashEntry {
        holds key "a cached method name"
        enter clientData CallChain
    }
    view CallChain CallChain {
        owns this
        when {chain != &staticChain} {owns chain}
    }
    part MethodEntry HashEntry {
        holds key "the name of method <value key>"
        enter clientData Method "method <value key>"
    }
    shared Method Method "running method" {
        holds namePtr "the name"
        when {typePtr->MethodType.name is method} {
            owns clientData
            enter clientData->ProcedureMethod.procPtr Proc
            mayHold clientData->ProcedureMethod.clientData "the client data"
        } {typePtr->MethodType.name is forward} {
            owns clientData
            holds clientData->ForwardMethod.prefixObj "the prefix"
        } {
            mayHold clientData "the client data"
        }
    }
}
