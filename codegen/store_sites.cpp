#include "codegen/store_sites.h"

#include "ir/analysis/facts.h"
#include "ir/build.h"
#include "ir/indexing.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxPoints = 1 << 24;
// Small enough for the columns of one expression to stay in the cache.
constexpr int64_t kPointsAtOnce = 1024;

Expr unit_of(const Store& store, Expr reached) {
  const Exprs& at = store.indices;
  const Expr base = dense_base(at.back());
  const int lanes = store.value->type.lanes;
  if (!base || store.value->type.element() != store.memory->type || Facts().linear(base).common_factor() % lanes != 0)
    return nullptr;
  const Image& image = store.memory->image;
  const bool is_texture = store.memory->scope == Scope::Texture;
  const Expr unit = is_texture ? texel_position(image, at) : floor_div(base, lanes);
  reached = both(reached, is_texture ? is_in_image(image, at) : within(base, element_count(store.memory)));
  return make(Op::Select, {reached, unit, constant(unit->type, -1)});
}

struct Search {
  const Memory& memory;
  Counters axes;
  Counters loops;
  std::vector<StoreSite> sites;
  bool is_regular = true;

  void walk(const Block& block, const Expr& reached) {
    for (const Stmt& stmt : block) {
      if (const auto* store = stmt->as<Store>(); store != nullptr && store->memory == memory) add(*store, reached);
      if (const auto* branch = stmt->as<If>()) {
        walk(branch->then_body, both(reached, branch->condition));
        walk(branch->else_body, both(reached, negate(branch->condition)));
      } else if (const auto* counted = stmt->as<For>();
                 counted != nullptr && is_constant(counted->min, 0) && as_int(counted->extent) > 0) {
        loops.emplace_back(counted->var, counted->extent->int_value);
        walk(counted->body, reached);
        loops.pop_back();
      } else {
        for_each_block(stmt, [&](const Block& body) { is_regular &= !written_memories(body).contains(memory); });
      }
    }
  }

  void add(const Store& store, const Expr& reached) {
    StoreSite site{&store, axes, unit_of(store, reached)};
    is_regular &= site.unit != nullptr;
    if (!is_regular) return;
    for (const auto& counter : loops) {
      if (uses(site.unit, counter.first)) site.counters.push_back(counter);
    }
    sites.push_back(std::move(site));
  }
};

}  // namespace

int64_t point_count(const Counters& counters) {
  Wide count = 1;
  for (const auto& [var, extent] : counters) count = std::min<Wide>(count * extent, INT64_MAX);
  return static_cast<int64_t>(count);
}

std::optional<Column> tabulate(const Expr& expr, const Counters& counters, int64_t count) {
  if (count > kMaxPoints) return std::nullopt;
  Column all;
  all.reserve(count);
  for (int64_t first = 0; first < count; first += kPointsAtOnce) {
    Table table = Table::grid(counters, first, std::min(kPointsAtOnce, count - first));
    const Column* values = table.evaluate(expr);
    if (values == nullptr) return std::nullopt;
    all.insert(all.end(), values->begin(), values->end());
  }
  return all;
}

std::optional<std::vector<StoreSite>> find_store_sites(const Kernel& kernel, const Memory& memory) {
  Search search{memory};
  for (const auto& axis : kernel.axes) {
    if (as_int(axis.extent) <= 0) return std::nullopt;
    search.axes.emplace_back(axis.var, axis.extent->int_value);
  }
  if (holds<Jump>(kernel.body)) return std::nullopt;
  search.walk(kernel.body, boolean(true));
  return search.is_regular ? std::optional(std::move(search.sites)) : std::nullopt;
}

}  // namespace tir2cl::codegen
