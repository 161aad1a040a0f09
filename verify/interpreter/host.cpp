#include "verify/interpreter/host.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "support/parallel.h"
#include "verify/interpreter/memories.h"
#include "verify/interpreter/translate.h"

namespace tir2cl::ir::interpreter {
namespace {

/// Enough lanes to pay for an instruction's dispatch, and few enough for its registers to stay in the cache.
constexpr int64_t kBatchLanes = 256;
constexpr int64_t kBatchBytes = 4 << 20;
/// A copy of a local or shared memory with more cells than this is kept sparsely.
constexpr int64_t kMaxDenseLocalCells = 2048;
constexpr int64_t kMaxDenseSharedCells = 1 << 16;
constexpr int64_t kMaxTeamLanes = 1 << 22;

Expr scalar_argument(const Var& var, const Argument& argument) {
  if (argument.bytes.size() != static_cast<size_t>(var->type.bytes()))
    throw InputError(fmt::format("`{}` needs one {}", var->name, to_string(var->type)));
  int64_t bits = 0;
  std::memcpy(&bits, argument.bytes.data(), std::min(argument.bytes.size(), sizeof(bits)));
  return evaluate(reinterpret(var->type, constant({Type::UInt, var->type.bits}, bits)), {});
}

class Host {
 public:
  Host(const Function& function, const Options& options, uint8_t filler)
      : function_(function),
        options_(options),
        filler_(filler),
        variables_(options.sizes),
        memories_(function, variables_) {}

  LaunchResult call(std::span<const Argument> arguments) && {
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (const auto* var = std::get_if<Var>(&function_.parameters[i]))
        variables_[*var] = scalar_argument(*var, arguments[i]);
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (const auto* memory = std::get_if<Memory>(&function_.parameters[i])) memories_.bind(*memory, arguments[i]);
    }
    run(function_.body);
    for (const Parameter& parameter : function_.parameters) {
      const auto* memory = std::get_if<Memory>(&parameter);
      if (memory != nullptr && !result_.was_stopped) report_unwritten(memories_.allocation(*memory));
    }
    return std::move(result_);
  }

 private:
  using Exit = std::optional<Jump::Kind>;

  int64_t integer(const Expr& expr) const { return evaluate_integer(expr, variables_); }

  Exit run(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const Exit exit = run(stmt)) return exit;
      if (result_.was_stopped) return Jump::Return;
    }
    return std::nullopt;
  }

  Exit run(const Stmt& stmt) {
    poll();
    if (const auto* jump = stmt->as<Jump>()) return jump->kind;
    if (const auto* branch = stmt->as<If>(); branch != nullptr) {
      return run(integer(branch->condition) != 0 ? branch->then_body : branch->else_body);
    }
    if (const auto* loop = stmt->as<For>(); loop != nullptr) return run_host_loop(*loop);
    if (const auto* let = stmt->as<Let>()) {
      variables_[let->var] = evaluate(let->value, variables_);
    } else if (const auto* alloc = stmt->as<Alloc>()) {
      memories_.discard(alloc->memory);
    } else if (const auto* kernel = stmt->as<Kernel>()) {
      run_kernel(*kernel, stmt->location);
    } else if (const auto* assertion = stmt->as<Assert>()) {
      result_.was_stopped = integer(assertion->condition) == 0;
      if (result_.was_stopped) {
        result_.findings.add(Finding::FailedAssertion, nullptr, stmt->location, 0,
                             [&] { return "assertion failed: " + assertion->message; });
      }
    }
    return std::nullopt;
  }

  void poll() const {
    if (options_.cancelled && options_.cancelled()) throw Cancelled();
  }

  Exit run_host_loop(const For& loop) {
    const int64_t first = integer(loop.min);
    const int64_t extent = integer(loop.extent);
    for (int64_t i = 0; i < extent; ++i) {
      poll();
      variables_[loop.var] = constant(loop.var->type, static_cast<int64_t>(static_cast<uint64_t>(first) + i));
      const Exit exit = run(loop.body);
      if (exit == Jump::Return) return exit;
      if (exit == Jump::Break) break;
    }
    return std::nullopt;
  }

  /// Adds an axis that varies more slowly than those before it.
  static void add_axis(Grid& grid, Grid::Axis axis, Location location) {
    axis.stride = grid.items;
    axis.extent = std::max<int64_t>(axis.extent, 0);
    if (__builtin_mul_overflow(grid.items, axis.extent, &grid.items) ||
        grid.items > std::numeric_limits<int32_t>::max()) {
      throw ProgramError(location, "this launch has 2^31 work-items or more");
    }
    grid.axes.insert(grid.axes.begin(), std::move(axis));
  }

  void run_kernel(const Kernel& kernel, Location location) {
    Launch launch;
    Grid& grid = launch.grid;
    bool cooperates = holds<Barrier>(kernel.body) || holds<AllReduce>(kernel.body);
    visit_accesses(kernel.body, [&](const Access& access) { cooperates |= access.memory->scope == Scope::Shared; });
    std::vector<Kernel::Axis> axes = kernel.axes;
    std::ranges::sort(axes, {},
                      [](const Kernel::Axis& axis) { return std::pair(!axis.tag.is_item, axis.tag.dimension); });
    for (const Kernel::Axis& axis : axes) {
      add_axis(grid, {.name = to_string(axis.tag), .var = axis.var, .extent = integer(axis.extent)}, location);
      if (cooperates && axis.tag.is_item) grid.team = grid.items;
    }
    if (grid.items == 0) return;
    grid.replicas = count_replicas(kernel.body, variables_);
    if (grid.team * grid.replicas > kMaxTeamLanes)
      throw ProgramError(location, "this work-group has more than 2^22 threads");
    prepare(launch, kernel.body, [&](const Memory& memory, bool is_inside) {
      if (memory->scope == Scope::Shared) return own_region(memory, Region::Group, !kernel.hand_threaded);
      const bool is_private = memory->scope == Scope::Local || (is_inside && memory->scope != Scope::Constant);
      return is_private ? own_region(memory, Region::Item) : common_region(memory);
    });
    finish(launch, execute(launch, options_, threads_for(kernel.body), filler_), location);
  }

  Region common_region(const Memory& memory) {
    Allocation& allocation = memories_.allocation(memory);
    return {.layout = allocation.layout, .allocation = &allocation};
  }

  Region own_region(const Memory& memory, Region::Sharing sharing, bool is_ordered = false) const {
    const Layout layout = memories_.layout(memory);
    const bool is_sparse = layout.cells > (sharing == Region::Item ? kMaxDenseLocalCells : kMaxDenseSharedCells);
    return {.layout = layout,
            .sharing = sharing,
            .is_widened = layout.has_one_type,
            .is_ordered = is_ordered,
            .is_sparse = is_sparse};
  }

  static bool has_atomics(const Block& body) {
    bool found = false;
    visit_exprs(body, [&](const Expr& expr) { found |= expr->op == Op::Atomic; });
    return found;
  }

  size_t threads_for(const Block& body) const {
    // With one thread, atomics happen in the same order in every run.
    if (has_atomics(body)) return 1;
    return options_.threads != 0 ? options_.threads : core_count();
  }

  /// Sizes the batches, and translates.
  void prepare(Launch& launch, const Block& body, const RegionMaker& make_region) {
    Grid& grid = launch.grid;
    int64_t scratch_bytes = 1;
    for (const Memory& memory : footprint(body).all) {
      if (memory->scope != Scope::Local) continue;
      scratch_bytes +=
          std::min(memories_.layout(memory).cells, kMaxDenseLocalCells) * static_cast<int64_t>(sizeof(uint32_t));
    }
    const int64_t lanes = std::min(kBatchLanes, kBatchBytes / scratch_bytes);
    const int64_t teams = std::clamp<int64_t>(lanes / (grid.team * grid.replicas), 1, grid.items / grid.team);
    grid.items_per_batch = teams * grid.team;
    translate(launch, body, variables_, make_region, options_.rounding_seed);
  }

  void finish(const Launch& launch, const LaunchResult& result, Location location) {
    result_.findings.add(result.findings);
    result_.sum_length += result.sum_length;
    result_.was_stopped = result.was_stopped;
    std::vector<Snapshot> stored;
    for (const Region& region : launch.regions) {
      if (region.allocation == nullptr || !region.is_written) continue;
      Allocation& allocation = *region.allocation;
      const uint8_t* written = allocation.written.get();
      if (written != nullptr && std::memchr(written, 0, allocation.layout.cells) == nullptr) allocation.written = {};
      const size_t flags = allocation.written.get() == nullptr ? 0 : allocation.layout.cells;
      stored.push_back(
          {allocation.layout.memory, {allocation.data, allocation.bytes()}, {allocation.written.get(), flags}});
    }
    if (options_.after_kernel && !result.was_stopped) options_.after_kernel(location, stored);
  }

  void report_unwritten(const Allocation& allocation) {
    const uint8_t* written = allocation.written.get();
    if (written == nullptr || result_.findings.has(Finding::ReadBlank, allocation.layout.memory)) return;
    const Layout& layout = allocation.layout;
    const int64_t missing = std::count(written, written + layout.cells, 0);
    if (missing == 0) return;
    const int64_t cells = layout.memory->type.bits / layout.cell_bits;
    result_.findings.add(Finding::OutputUnwritten, layout.memory, layout.memory->location, 0, [&] {
      return fmt::format(
          "{} of the {} elements of `{}` are never written; the first is {}", (missing + cells - 1) / cells,
          layout.cells / cells, layout.memory->name,
          describe_index(layout.shape, (std::find(written, written + layout.cells, 0) - written) / cells));
    });
  }

  const Function& function_;
  const Options& options_;
  uint8_t filler_;
  Bindings variables_;
  Memories memories_;
  LaunchResult result_;
};

}  // namespace

LaunchResult run_once(const Function& function, std::span<const Argument> arguments, const Options& options,
                      uint8_t filler) {
  return Host(function, options, filler).call(arguments);
}

}  // namespace tir2cl::ir::interpreter
