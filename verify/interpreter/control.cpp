#include <fmt/core.h>

#include <algorithm>

#include "verify/interpreter/effects.h"
#include "verify/interpreter/machine.h"

namespace tir2cl::ir::interpreter::effects {
namespace {

/// Reports the first lane that is set in the first operand, if there is one.
bool report_first(const Instruction& instruction, Frame& frame, Finding::Kind kind, std::string_view text,
                  const Memory& memory = nullptr) {
  auto& machine = static_cast<Machine&>(frame);
  const uint32_t* mask = frame.column<uint32_t>(instruction.operands[0]);
  const size_t lane = std::find(mask, mask + frame.lanes, 1U) - mask;
  if (lane == frame.lanes) return false;
  const Site& site = machine.site(instruction);
  machine.report(kind, memory, site.location, lane, [&] { return std::string(text) + site.message; });
  return true;
}

void wait_at_barrier(const Instruction& instruction, Frame& frame) {
  auto& machine = static_cast<Machine&>(frame);
  const uint32_t* arrives = frame.column<uint32_t>(instruction.operands[0]);
  const size_t team_lanes = machine.launch.grid.team * machine.launch.grid.replicas;
  const size_t replicas = machine.launch.grid.replicas;
  for (size_t first = 0; first < frame.lanes; first += team_lanes) {
    if (std::find(arrives + first, arrives + first + team_lanes, 1U) == arrives + first + team_lanes) continue;
    ++machine.epochs[first / team_lanes];
    for (size_t lane = first; lane < first + team_lanes; lane += replicas) {
      if (std::find(arrives + lane, arrives + lane + replicas, 1U) != arrives + lane + replicas) continue;
      machine.report(Finding::DivergentBarrier, nullptr, machine.site(instruction).location, lane,
                     [] { return "a work-item misses this barrier, which others of its group reach"; });
      break;
    }
  }
}

}  // namespace

Operation next_statement() {
  return {[](const Instruction&, Frame& frame) { ++static_cast<Machine&>(frame).statements; }};
}

Operation item_number() {
  return {[](const Instruction& instruction, Frame& frame) {
    std::copy_n(static_cast<Machine&>(frame).items.data(), frame.lanes, frame.column<uint32_t>(instruction.result));
  }};
}

Operation barrier() { return {wait_at_barrier}; }

Operation colliding_vector_lanes() {
  return {[](const Instruction& instruction, Frame& frame) {
    const auto& machine = static_cast<Machine&>(frame);
    const Memory& memory = machine.launch.regions[machine.site(instruction).region].layout.memory;
    report_first(instruction, frame, Finding::Race,
                 "race: the lanes of this vector store different values to one element of `" + memory->name + "`",
                 memory);
  }};
}

Operation division_by_zero() {
  return {[](const Instruction& instruction, Frame& frame) {
    report_first(instruction, frame, Finding::DivisionByZero, "division by zero");
  }};
}

Operation failed_assertion() {
  return {[](const Instruction& instruction, Frame& frame) {
    if (report_first(instruction, frame, Finding::FailedAssertion, "assertion failed: ")) throw Stop();
  }};
}

Operation enter_while() {
  return {[](const Instruction& instruction, Frame& frame) {
    auto& machine = static_cast<Machine&>(frame);
    if (machine.watch.depth++ > 0) return;
    machine.watch.location = machine.site(instruction).location;
    machine.watch.start = std::chrono::steady_clock::now();
  }};
}

Operation leave_while() {
  return {[](const Instruction&, Frame& frame) { --static_cast<Machine&>(frame).watch.depth; }};
}

}  // namespace tir2cl::ir::interpreter::effects
