// The least that the importer looks for.

class SubtargetFeature<string name, string description> {
  string Name = name;
  string Desc = description;
}

class Processor<string name, list<SubtargetFeature> features> {
  string Name = name;
  list<SubtargetFeature> Features = features;
}

class Predicate<dag condition> { dag AssemblerCondDag = condition; }
class DAGOperand;

def all_of;
def ins;
def outs;
