#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "verify/interpreter/bytecode.h"

namespace tir2cl::ir::interpreter {

/// One scalar in each lane, assigned once.
enum class Value : uint32_t {};
using Values = std::vector<Value>;

/// Assembles a Bytecode. Operations without effects are folded, shared, and placed as far out as their operands allow.
class Builder {
 public:
  /// `lanes` is the most that a batch will have.
  explicit Builder(size_t lanes);

  Value constant(uint64_t bits, bool is_wide = false);
  std::optional<uint64_t> constant_bits(Value value) const;
  bool is_uniform(Value value) const { return !node(value).is_varying; }

  /// `value`, in a register with a place for every lane.
  Value varying(Value value);

  Value pure(const Operation& operation, Values operands, bool is_sum = false);

  /// Runs here and in order, on its operands as they are. The result, if it has one, is not uniform.
  Value effect(const Operation& operation, const Values& operands, uint32_t site = 0);

  /// As `effect`, but one with the same `key` and operands earlier in this scope stands in for it.
  Value repeatable_effect(const Operation& operation, const Values& operands, uint32_t site, uint32_t key);

  /// Opens a scope. Values made inside it are not to be used after `close`.
  void open();
  /// Opens a scope that repeats until it is left, and gives the number of the iteration as a uniform `uint64`.
  Value open_loop();
  /// Leaves the innermost scope if no lane of `mask` is set.
  void exit_unless(Value mask);
  void close();

  /// Assigns registers. Throws InputError if they would not fit.
  Bytecode finish() &&;

 private:
  struct Key {
    Operation operation;
    std::array<Value, kMaxOperands> operands{};
    uint64_t extra = 0;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };
  struct Node {
    Instruction instruction;
    Values operands;
    bool is_varying = false;
    std::optional<uint64_t> bits;
    /// The place in `scopes_` of the scope that it belongs to.
    size_t depth = 0;
    /// For a jump, the scope that it leaves or repeats, as a place in `spans_`.
    size_t span = 0;
  };
  struct Scope {
    Values code;
    size_t span = 0;
    std::optional<Value> counter;
  };
  /// The first and the last instruction of a closed scope.
  struct Span {
    Value first{}, last{};
  };

  const Node& node(Value value) const { return nodes_[static_cast<size_t>(value)]; }
  static Key key_of(const Operation& operation, const Values& operands, uint64_t extra);
  Value add(Node node);
  Value jump(Instruction::Control control, Value operand);
  Value fold(const Operation& operation, const Values& operands);
  std::vector<size_t> last_uses(const std::vector<size_t>& positions) const;

  size_t lanes_;
  std::vector<Node> nodes_;
  std::vector<Scope> scopes_;
  std::vector<Span> spans_;
  std::unordered_map<Key, Value, KeyHash> known_;
};

}  // namespace tir2cl::ir::interpreter
