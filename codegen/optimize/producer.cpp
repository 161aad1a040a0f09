// Turns an element-wise kernel into a formula for each element of its output, which fuse.cpp can put in place of a
// read. The kernel's indices are functions of its thread indices. This file tabulates each of them over all work-items,
// and fits the table with a function of the position that the work-item stores to.

#include "codegen/optimize/producer.h"

#include <algorithm>
#include <set>

#include "codegen/store_sites.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/indexing.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// TVM's simplifier leaves an index such as `g % 58` as `(b * 6 + t) % 58`, in forms that no set of rules undoes.
/// So indices are tabulated over all positions, and the formula is read off the table.
class Fitter {
 public:
  /// Point `i` of the grid of `counters` is position `i`.
  Fitter(Counters counters, int64_t count, Var position)
      : counters_(std::move(counters)), count_(count), position_(std::move(position)) {}

  Expr fit(const Expr& value) {
    int64_t stride = 1;
    for (const auto& [var, extent] : counters_) {
      plain_[var] = cast(var->type, digit(stride, extent));
      stride *= extent;
    }
    // Conditions are ranges of the digits that the indices turn out to have, so they come second.
    return substitute(refit(refit(value, false), true), plain_);
  }

 private:
  Expr digit(int64_t stride, int64_t extent) const { return floor_mod(floor_div(ref(position_), stride), extent); }

  Expr refit(const Expr& expr, bool conditions) {
    const bool is_pure = !expr->reads_memory && !expr->type.is_vector() && expr->op != Op::Const;
    if (is_pure && expr->type.is_bool() && !conditions) return expr;
    if (is_pure && (conditions ? expr->type.is_bool() : is_index_arithmetic(expr))) {
      const auto table = tabulate(expr, counters_, count_);
      if (Expr fitted = !table ? nullptr : conditions ? fit_box(*table) : fit_digits(*table, expr->type)) return fitted;
    }
    return map_args(expr, [&](const Expr& arg) { return refit(arg, conditions); });
  }

  /// A sum of multiples of the position's digits, in whatever radices make it one.
  Expr fit_digits(const Column& table, Type type) {
    Expr sum = constant(type, table[0]);
    std::vector<int64_t> strides;
    for (int64_t stride = 1, extent = 0; stride < count_; stride *= extent) {
      const int64_t slope = table[stride] - table[0];
      for (extent = 2; extent * stride < count_ && table[extent * stride] == table[0] + extent * slope;) ++extent;
      for (int64_t i = stride; i < std::min(count_, extent * stride); ++i) {
        if (table[i] != table[i - stride] + slope) return nullptr;
      }
      sum = sum + cast(type, digit(stride, extent)) * slope;
      strides.push_back(stride);
    }
    strides_.insert(strides.begin(), strides.end());
    return sum;
  }

  /// A range for each digit.
  Expr fit_box(const Column& table) const {
    std::vector<int64_t> strides{1};
    for (const int64_t stride : strides_) {
      if (stride > strides.back() && stride % strides.back() == 0 && count_ % stride == 0) strides.push_back(stride);
    }
    strides.push_back(count_);
    Expr inside = boolean(true);
    int64_t box_size = 1;
    for (size_t i = 0; i + 1 < strides.size(); ++i) {
      const int64_t extent = strides[i + 1] / strides[i];
      int64_t low = extent;
      int64_t high = -1;
      for (int64_t first = 0, value = 0; first < count_;
           first += strides[i], value = value + 1 < extent ? value + 1 : 0) {
        if (std::any_of(&table[first], &table[first] + strides[i], std::identity())) {
          low = std::min(low, value);
          high = std::max(high, value);
        }
      }
      if (high < 0) return boolean(false);
      if (low > 0) inside = both(inside, at_least(digit(strides[i], extent), low));
      if (high < extent - 1) inside = both(inside, less(digit(strides[i], extent), high + 1));
      box_size *= high - low + 1;
    }
    return std::ranges::count(table, 1) == box_size ? inside : nullptr;
  }

  Counters counters_;
  int64_t count_;
  Var position_;
  Bindings plain_;
  std::set<int64_t> strides_;
};

/// The counters from the one that steps through the output fastest, if together they count its units.
std::optional<Counters> order_by_stride(const StoreSite& site) {
  std::vector<std::pair<int64_t, Counters::value_type>> strides;
  for (const auto& counter : site.counters) {
    if (counter.second == 1) continue;
    Table table(2);
    for (const auto& [var, extent] : site.counters) table.set(var, {0, var == counter.first ? 1 : 0});
    const Column* units = table.evaluate(site.unit);
    if (units == nullptr) return std::nullopt;
    strides.emplace_back((*units)[1] - (*units)[0], counter);
  }
  std::ranges::stable_sort(strides, {}, [](const auto& entry) { return entry.first; });
  Counters ordered;
  for (const auto& entry : strides) ordered.push_back(entry.second);
  return ordered;
}

bool only_stores(const Block& body) {
  bool is_plain = true;
  visit(body, [&](const Stmt& stmt) {
    is_plain &= stmt->as<Store>() != nullptr || stmt->as<If>() != nullptr || stmt->as<For>() != nullptr;
  });
  return is_plain;
}

}  // namespace

std::optional<Producer> as_producer(const Kernel& kernel) {
  const Footprint used = footprint(kernel.body);
  if (used.written.size() != 1 || used.read.contains(*used.written.begin()) || !only_stores(kernel.body))
    return std::nullopt;
  const auto sites = find_store_sites(kernel, *used.written.begin());
  if (!sites || sites->size() != 1) return std::nullopt;
  const StoreSite& site = sites->front();
  const auto counters = order_by_stride(site);
  const auto size = as_int(element_count(site.store->memory));
  const Type unit = site.store->value->type;
  if (!counters || !size || *size == 0 || *size % unit.lanes != 0) return std::nullopt;

  Producer producer{site.store->memory, unit, *size / unit.lanes, make_var("position")};
  const auto units = tabulate(site.unit, *counters, point_count(*counters));
  if (!units || std::ssize(*units) < producer.count) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(*units); ++i) {
    if ((*units)[i] != (i < producer.count ? i : -1)) return std::nullopt;
  }
  Bindings constants;
  for (const auto& [var, extent] : site.counters) {
    if (extent == 1) constants[var] = constant(var->type, 0);
  }
  producer.value = Fitter(*counters, producer.count, producer.position).fit(substitute(site.store->value, constants));
  // A loop that stores to one place again and again leaves its counter behind.
  bool uses_other_counter = false;
  visit(kernel.body, [&](const Stmt& stmt) {
    uses_other_counter |= stmt->as<For>() != nullptr && uses(producer.value, stmt->as<For>()->var);
  });
  if (uses_other_counter) return std::nullopt;
  return producer;
}

Expr Producer::stand_in_for(const Expr& read) const {
  if (read->op != Op::Load || read->type.element() != unit.element()) return nullptr;
  const auto at = [&](const Expr& inside, const Expr& index) {
    return guarded(inside, substitute(value, {{position, cast(kInt32, index)}}));
  };
  const auto lane = [&](const Expr& whole, const Expr& which) {
    return unit.is_vector() ? make(Op::Lane, {whole, which}) : whole;
  };
  const Exprs& args = read->args;
  const Expr base = dense_base(args.back());
  if (output->scope == Scope::Texture) {
    Expr texel = at(is_in_image(output->image, args), texel_position(output->image, args));
    if (base && is_constant(base, 0) && read->type == unit) return texel;
    if (!unit.is_vector()) return nullptr;
    return per_lane(read->type.lanes, [&](int i) { return lane(texel, lane_of(args[3], i)); });
  }
  const auto unit_at = [&](const Expr& index) {
    return at(within(floor_div(index, unit.lanes), int32(count)), floor_div(index, unit.lanes));
  };
  if (base && read->type == unit && Facts().linear(base).common_factor() % unit.lanes == 0) return unit_at(base);
  return per_lane(read->type.lanes, [&](int i) {
    return lane(unit_at(lane_of(args[0], i)), floor_mod(lane_of(args[0], i), unit.lanes));
  });
}

}  // namespace tir2cl::codegen
