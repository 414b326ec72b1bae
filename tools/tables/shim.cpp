// A C face for the parts of LLVM's MC layer that no LLVM command prints. `llvm.py` builds and loads it.
#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"
#if LLVM_VERSION_MAJOR >= 19
#include "llvm/TargetParser/RISCVISAInfo.h"
#endif

using namespace llvm;

// Lives until the process ends.
struct Machine {
    MCTargetOptions options;
    MCRegisterInfo *registers;
    MCInstrInfo *opcodes;
    MCSubtargetInfo *subtarget;
    MCDisassembler *disassembler;
    MCInstPrinter *printer;
    MCCodeEmitter *emitter;
    std::string text; // the last description handed out
};

static size_t decode(Machine *machine, const uint8_t *bytes, size_t size, MCInst &instruction) {
    uint64_t length;
    auto status = machine->disassembler->getInstruction(instruction, length, {bytes, size}, 0, nulls());
    return status == MCDisassembler::Fail ? 0 : length; // BOLT accepts what is merely unpredictable
}

extern "C" {

Machine *shim_open(const char *triple_name) {
    InitializeAllTargetInfos();
    InitializeAllTargetMCs();
    InitializeAllDisassemblers();
    Triple triple(triple_name);
#if LLVM_VERSION_MAJOR >= 22
    const Triple &key = triple;
#else
    std::string key = triple_name;
#endif
    std::string error;
    const Target *target = TargetRegistry::lookupTarget(key, error);
    if (!target) return nullptr;
    auto *machine = new Machine;
    machine->registers = target->createMCRegInfo(key);
    machine->opcodes = target->createMCInstrInfo();
    auto *syntax = target->createMCAsmInfo(*machine->registers, key, machine->options);
    auto *subtarget = machine->subtarget = target->createMCSubtargetInfo(key, "", triple.isAArch64() ? "+all" : "");
    auto *context = new MCContext(triple, syntax, machine->registers, subtarget);
    machine->disassembler = target->createMCDisassembler(*subtarget, *context);
    machine->printer = target->createMCInstPrinter(triple, 0, *syntax, *machine->opcodes, *machine->registers);
    machine->emitter = target->createMCCodeEmitter(*machine->opcodes, *context);
    return machine;
}

// From now on the disassembler has these features, such as "+m,+c", and no others.
void shim_select(Machine *machine, const char *features) { machine->subtarget->setDefaultFeatures("", "", features); }

// The features that are extensions of RISC-V, with a blank after each.
const char *shim_extensions(Machine *machine) {
    machine->text.clear();
#if LLVM_VERSION_MAJOR >= 19
    for (const SubtargetFeatureKV &feature : machine->subtarget->getAllProcessorFeatures())
        if (RISCVISAInfo::isSupportedExtensionFeature(feature.Key)) machine->text += std::string(feature.Key) + ' ';
#endif
    return machine->text.c_str();
}

// One line an opcode: name|properties|explicit definitions|implicitly written registers|mnemonic
const char *shim_opcodes(Machine *machine) {
    machine->text.clear();
    raw_string_ostream out(machine->text);
    for (unsigned opcode = 0; opcode < machine->opcodes->getNumOpcodes(); opcode++) {
        const MCInstrDesc &description = machine->opcodes->get(opcode);
        out << machine->opcodes->getName(opcode) << '|';
        if (description.isPseudo()) out << "pseudo ";
        if (description.isCall()) out << "call ";
        if (description.isReturn()) out << "return ";
        if (description.isBranch()) out << "branch ";
        if (description.isIndirectBranch()) out << "indirect ";
        if (description.isBarrier()) out << "barrier ";
        if (description.isTerminator()) out << "terminator ";
        if (description.isTrap()) out << "trap ";
        for (const MCOperandInfo &operand : description.operands())
            if (operand.OperandType == MCOI::OPERAND_PCREL) out << "relative ";
        out << '|' << description.getNumDefs() << '|';
        for (unsigned written : description.implicit_defs()) out << written << ' ';
        MCInst instruction;
        instruction.setOpcode(opcode);
#if LLVM_VERSION_MAJOR >= 20
        const char *mnemonic = machine->printer->getMnemonic(instruction).first;
#else
        const char *mnemonic = machine->printer->getMnemonic(&instruction).first;
#endif
        out << '|';
        for (; mnemonic && *mnemonic; mnemonic++)
            if (!isspace(*mnemonic)) out << *mnemonic;
        out << '\n';
    }
    return out.str().c_str();
}

// One line a register: name|registers that overlap it
const char *shim_registers(Machine *machine) {
    machine->text.clear();
    raw_string_ostream out(machine->text);
    unsigned count = machine->registers->getNumRegs();
    for (unsigned one = 0; one < count; one++) {
        out << machine->registers->getName(one) << '|';
        for (unsigned other = 1; one && other < count; other++)
            if (machine->registers->regsOverlap(one, other)) out << other << ' ';
        out << '\n';
    }
    return out.str().c_str();
}

// Fills `out` with opcode, size, a bit for each register operand, then the operands. Returns how many it filled.
size_t shim_decode(Machine *machine, const uint8_t *bytes, size_t size, int64_t *out) {
    MCInst instruction;
    if (!(out[1] = decode(machine, bytes, size, instruction))) return 0;
    out[0] = instruction.getOpcode();
    out[2] = 0;
    for (unsigned i = 0; i < instruction.getNumOperands(); i++) {
        const MCOperand &operand = instruction.getOperand(i);
        out[2] |= int64_t(operand.isReg()) << i;
        out[3 + i] = operand.isReg() ? int64_t(unsigned(operand.getReg())) : operand.getImm();
    }
    return 3 + instruction.getNumOperands();
}

// Decodes an instruction and encodes it again. Returns the size of the result, or 0.
size_t shim_encode_again(Machine *machine, const uint8_t *bytes, size_t size, uint8_t *out) {
    MCInst instruction;
    if (!decode(machine, bytes, size, instruction)) return 0;
    SmallVector<char> code;
    SmallVector<MCFixup> fixups;
#if LLVM_VERSION_MAJOR >= 17
    auto &sink = code;
#else
    raw_svector_ostream sink(code);
#endif
    machine->emitter->encodeInstruction(instruction, sink, fixups, machine->disassembler->getSubtargetInfo());
    std::copy(code.begin(), code.end(), out);
    return code.size();
}

// Decodes `count` words of four bytes. Each has a row of `width` numbers: its operand count + 3, then as shim_decode.
void shim_decode_words(Machine *machine, const uint8_t *words, size_t count, size_t width, int64_t *rows) {
    for (size_t i = 0; i < count; i++) rows[i * width] = shim_decode(machine, words + 4 * i, 4, rows + i * width + 1);
}

// Decodes `head` followed by each of `count` tails. An answer is opcode | (size - head_size) << 16, or 0.
void shim_scan(Machine *machine, const uint8_t *head, size_t head_size, const uint8_t *tails, size_t tail_size,
               size_t count, uint32_t *answers) {
    std::vector<uint8_t> bytes(head, head + head_size);
    bytes.resize(head_size + tail_size);
    for (size_t i = 0; i < count; i++) {
        std::copy_n(tails + i * tail_size, tail_size, bytes.begin() + head_size);
        MCInst instruction;
        size_t size = decode(machine, bytes.data(), bytes.size(), instruction);
        answers[i] = size > head_size ? instruction.getOpcode() | (size - head_size) << 16 : 0;
    }
}
}
