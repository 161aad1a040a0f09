#include "verify/interpreter/builder.h"

#include <algorithm>
#include <bit>
#include <map>

#include "verify/interpreter/operations.h"

namespace tir2cl::ir::interpreter {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kMaxRegisterBytes = size_t{1} << 30;

size_t index(Value value) { return static_cast<size_t>(value); }

/// Hands out offsets, reusing the one freed last, which is the likeliest to be in the cache.
class Registers {
 public:
  uint32_t take(size_t bytes) {
    if (std::vector<uint32_t>& spare = spare_[bytes]; !spare.empty()) {
      const uint32_t offset = spare.back();
      spare.pop_back();
      return offset;
    }
    const size_t alignment = bytes % kCacheLine == 0 ? kCacheLine : sizeof(uint64_t);
    const size_t offset = (size_ + alignment - 1) / alignment * alignment;
    size_ = offset + bytes;
    if (size_ > kMaxRegisterBytes) throw InputError("a work-group holds more than 1 GiB of values at once");
    return offset;
  }
  void give_back(size_t bytes, uint32_t offset) { spare_[bytes].push_back(offset); }
  size_t size() const { return size_; }

 private:
  std::map<size_t, std::vector<uint32_t>> spare_;
  size_t size_ = 0;
};

}  // namespace

size_t Builder::KeyHash::operator()(const Key& key) const {
  size_t hash = std::bit_cast<size_t>(key.operation.handler) ^ key.extra * 0xC2B2AE3D27D4EB4FULL;
  for (const Value operand : key.operands) hash = (std::rotl(hash, 23) ^ index(operand)) * 0x9E3779B97F4A7C15ULL;
  return hash;
}

Builder::Builder(size_t lanes) : lanes_(lanes), scopes_(1), spans_(1) {}

Builder::Key Builder::key_of(const Operation& operation, const Values& operands, uint64_t extra) {
  Key key{.operation = operation, .extra = extra};
  std::copy(operands.begin(), operands.end(), key.operands.begin());
  return key;
}

Value Builder::add(Node node) {
  const auto value = static_cast<Value>(nodes_.size());
  if (!node.bits) scopes_[node.depth].code.push_back(value);
  nodes_.push_back(std::move(node));
  return value;
}

Value Builder::constant(uint64_t bits, bool is_wide) {
  if (!is_wide) bits = static_cast<uint32_t>(bits);
  const Operation operation{.is_wide = is_wide};
  const auto [entry, is_new] = known_.try_emplace(key_of(operation, {}, bits));
  if (is_new) entry->second = add({.instruction = {operation}, .bits = bits});
  return entry->second;
}

std::optional<uint64_t> Builder::constant_bits(Value value) const { return node(value).bits; }

Value Builder::varying(Value value) {
  if (!is_uniform(value) || lanes_ == 1) return value;
  const Operation operation = operations::splat(node(value).instruction.operation.is_wide);
  const auto [entry, is_new] = known_.try_emplace(key_of(operation, {value}, 0));
  if (is_new) {
    entry->second =
        add({.instruction = {operation}, .operands = {value}, .is_varying = true, .depth = node(value).depth});
  }
  return entry->second;
}

Value Builder::fold(const Operation& operation, const Values& operands) {
  std::array<uint64_t, kMaxOperands + 1> registers{};
  Instruction instruction{.operation = operation, .is_uniform = true};
  for (size_t i = 0; i < operands.size(); ++i) {
    registers[i + 1] = constant_bits(operands[i]).value_or(0);
    instruction.operands[i] = (i + 1) * sizeof(uint64_t);
  }
  Frame frame{reinterpret_cast<std::byte*>(registers.data())};
  operation.handler(instruction, frame);
  return constant(registers[0], operation.is_wide);
}

Value Builder::pure(const Operation& operation, Values operands, bool is_sum) {
  if (std::ranges::all_of(operands, [&](Value operand) { return node(operand).bits.has_value(); })) {
    return fold(operation, operands);
  }
  const Key key = key_of(operation, operands, 0);
  if (const auto entry = known_.find(key); entry != known_.end()) return entry->second;

  const bool is_varying = std::ranges::any_of(operands, [&](Value operand) { return !is_uniform(operand); });
  size_t depth = 0;
  for (Value& operand : operands) {
    if (is_varying) operand = varying(operand);
    depth = std::max(depth, node(operand).depth);
  }
  return known_[key] = add({.instruction = {.operation = operation, .is_uniform = !is_varying, .is_sum = is_sum},
                            .operands = std::move(operands),
                            .is_varying = is_varying,
                            .depth = depth});
}

Value Builder::effect(const Operation& operation, const Values& operands, uint32_t site) {
  return add({.instruction = {.operation = operation, .target = site},
              .operands = operands,
              .is_varying = true,
              .depth = scopes_.size() - 1});
}

Value Builder::repeatable_effect(const Operation& operation, const Values& operands, uint32_t site, uint32_t key) {
  const auto [entry, is_new] = known_.try_emplace(key_of(operation, operands, scopes_.back().span << 32 | key));
  if (is_new) entry->second = effect(operation, operands, site);
  return entry->second;
}

void Builder::open() {
  scopes_.push_back({.span = spans_.size()});
  spans_.emplace_back();
}

Value Builder::open_loop() {
  const Handler zero = [](const Instruction& instruction, Frame& frame) {
    *frame.column<uint64_t>(instruction.result) = 0;
  };
  const Value counter = effect({zero, true}, {});
  open();
  // It is set before the loop, but nothing that depends on it may be moved there.
  nodes_.back().depth = scopes_.size() - 1;
  nodes_.back().is_varying = false;
  scopes_.back().counter = counter;
  return counter;
}

Value Builder::jump(Instruction::Control control, Value operand) {
  return add({.instruction = {.control = control, .is_uniform = is_uniform(operand)},
              .operands = {operand},
              .depth = scopes_.size() - 1,
              .span = scopes_.back().span});
}

void Builder::exit_unless(Value mask) { jump(Instruction::ExitUnless, mask); }

void Builder::close() {
  if (const std::optional<Value> counter = scopes_.back().counter) jump(Instruction::Repeat, *counter);
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  if (scope.code.empty()) return;
  spans_[scope.span] = {scope.code.front(), scope.code.back()};
  scopes_.back().code.insert(scopes_.back().code.end(), scope.code.begin(), scope.code.end());
}

/// For each value, the last position at which it is needed. One made before a loop and used in it lasts to its end.
std::vector<size_t> Builder::last_uses(const std::vector<size_t>& positions) const {
  const Values& code = scopes_[0].code;
  std::vector<size_t> last = positions;
  std::vector<std::pair<size_t, size_t>> loops;  // The first and last positions of those around, outermost first.
  for (size_t position = code.size(); position-- > 0;) {
    while (!loops.empty() && loops.back().first > position) loops.pop_back();
    const Node& user = node(code[position]);
    if (user.instruction.control == Instruction::Repeat) {
      loops.emplace_back(positions[index(spans_[user.span].first)], position);
    }
    for (const Value operand : user.operands) {
      const auto loop = std::ranges::find_if(loops, [&](auto span) { return span.first > positions[index(operand)]; });
      last[index(operand)] = std::max(last[index(operand)], loop == loops.end() ? position : loop->second);
    }
  }
  return last;
}

Bytecode Builder::finish() && {
  const Values& code = scopes_[0].code;
  std::vector<size_t> positions(nodes_.size());
  for (size_t position = 0; position < code.size(); ++position) positions[index(code[position])] = position;
  const std::vector<size_t> last = last_uses(positions);
  const auto bytes = [&](Value value) {
    if (is_uniform(value) || lanes_ == 1) return sizeof(uint64_t);
    const size_t exact = lanes_ * (node(value).instruction.operation.is_wide ? 8 : 4);
    return (exact + kCacheLine - 1) / kCacheLine * kCacheLine;
  };

  Bytecode bytecode;
  Registers registers;
  for (Node& constant : nodes_) {
    if (!constant.bits) continue;
    constant.instruction.result = registers.take(sizeof(uint64_t));
    bytecode.constants.emplace_back(constant.instruction.result, *constant.bits);
  }
  std::vector<Values> expiring(code.size());
  for (size_t position = 0; position < code.size(); ++position) {
    Node& current = nodes_[index(code[position])];
    Instruction& instruction = current.instruction;
    for (size_t i = 0; i < current.operands.size(); ++i)
      instruction.operands[i] = node(current.operands[i]).instruction.result;
    if (instruction.control == Instruction::ExitUnless)
      instruction.target = positions[index(spans_[current.span].last)] + 1;
    if (instruction.control == Instruction::Repeat) instruction.target = positions[index(spans_[current.span].first)];
    instruction.result = registers.take(bytes(code[position]));
    expiring[last[index(code[position])]].push_back(code[position]);
    for (const Value value : expiring[position]) registers.give_back(bytes(value), node(value).instruction.result);
    bytecode.instructions.push_back(instruction);
  }
  bytecode.register_bytes = registers.size();
  return bytecode;
}

}  // namespace tir2cl::ir::interpreter
