// A target with one processor and two instructions, for trying an import from a source tree.

include "Classes.td"

def FeatureNaps : SubtargetFeature<"naps", "Has a short sleep">;
def HasNaps : Predicate<(all_of FeatureNaps)>;
def : Processor<"gfx1100", [FeatureNaps]>;
def Length : DAGOperand;

class InstSI<string mnemonic, bits<7> opcode> {
  field bit SALU = 1;
  field bit SOPP = 1;
  bits<2> TSFlags = {SOPP, SALU};
  bits<16> length;
  bits<32> Inst = {0b101111111, opcode, length};
  int Size = 4;
  string AsmString = mnemonic # " $length";
  dag OutOperandList = (outs);
  dag InOperandList = (ins Length:$length);
  list<Predicate> Predicates = [HasNaps];
}

def S_NAP : InstSI<"s_nap", 0x70>;
def S_DOZE : InstSI<"s_doze", 0x71>;
