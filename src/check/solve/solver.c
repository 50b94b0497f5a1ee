/* Translates terms to Z3's linear integer arithmetic, and refines products until a solution of the
 * translation is a solution of the terms. */
#include "check/solve/solver.h"

#include <z3.h>

enum { STEPS_PER_CHECK = 400000, SOLVERS_PER_CONTEXT = 64 };

/* On these problems it is ten times as fast as the default engine. */
enum { SIMPLEX_ENGINE = 2 };

struct solver {
    Z3_context z;
    Z3_solver inner;
    Z3_sort integers;
    Z3_model solution;
    bounds *known;
    intmap translated;
    terms abstracted; /* products and bitwise ands */
    uint64_t names;
};

/* A context keeps every expression, so it is replaced from time to time. */
static Z3_context shared_context(void)
{
    static Z3_context context;
    static unsigned uses;
    if (uses++ % SOLVERS_PER_CONTEXT == 0) {
        if (context)
            Z3_del_context(context);
        Z3_config config = Z3_mk_config();
        context = Z3_mk_context(config);
        Z3_del_config(config);
        Z3_set_error_handler(context, NULL);
    }
    return context;
}

solver *solver_create(bounds *known, unsigned effort)
{
    solver *s = heap_alloc(sizeof *s);
    Z3_context z = shared_context();
    *s = (solver){z, Z3_mk_simple_solver(z), .known = known};
    Z3_solver_inc_ref(z, s->inner);
    s->integers = Z3_mk_int_sort(z);
    Z3_params settings = Z3_mk_params(z);
    Z3_params_inc_ref(z, settings);
    Z3_params_set_uint(z, settings, Z3_mk_string_symbol(z, "rlimit"), STEPS_PER_CHECK * effort);
    Z3_params_set_uint(z, settings, Z3_mk_string_symbol(z, "arith.solver"), SIMPLEX_ENGINE);
    Z3_solver_set_params(z, s->inner, settings);
    Z3_params_dec_ref(z, settings);
    return s;
}

void solver_destroy(solver *s)
{
    if (s->solution)
        Z3_model_dec_ref(s->z, s->solution);
    Z3_solver_dec_ref(s->z, s->inner);
    intmap_free(&s->translated);
    VEC_FREE(s->abstracted);
    free(s);
}

static Z3_ast number(solver *s, wide value)
{
    if (value == (int64_t)value)
        return Z3_mk_int64(s->z, (int64_t)value, s->integers);
    return Z3_mk_numeral(s->z, wide_format(value).text, s->integers);
}

static Z3_ast times(solver *s, wide factor, Z3_ast a)
{
    return factor == 1 ? a : Z3_mk_mul(s->z, 2, (Z3_ast[]){number(s, factor), a});
}

static Z3_ast minus(solver *s, Z3_ast a, Z3_ast b)
{
    return Z3_mk_sub(s->z, 2, (Z3_ast[]){a, b});
}

static Z3_ast both(solver *s, Z3_ast a, Z3_ast b)
{
    return Z3_mk_and(s->z, 2, (Z3_ast[]){a, b});
}

static Z3_ast has_sign(solver *s, Z3_ast a, int sign)
{
    return (sign > 0 ? Z3_mk_ge : Z3_mk_le)(s->z, a, number(s, 0));
}

static void require(solver *s, Z3_ast fact)
{
    Z3_solver_assert(s->z, s->inner, fact);
}

static void require_if(solver *s, Z3_ast condition, Z3_ast fact)
{
    require(s, Z3_mk_implies(s->z, condition, fact));
}

static void require_range(solver *s, Z3_ast a, range r)
{
    if (r.lo > -POW2(66))
        require(s, Z3_mk_ge(s->z, a, number(s, r.lo)));
    if (r.hi < POW2(66))
        require(s, Z3_mk_le(s->z, a, number(s, r.hi)));
}

static Z3_ast translate(solver *s, term *t);

static Z3_ast variable_for(solver *s, term *t)
{
    Z3_ast v = Z3_mk_const(s->z, Z3_mk_int_symbol(s->z, (int)s->names++), s->integers);
    intmap_put(&s->translated, t->id, v);
    require_range(s, v, bounds_of(s->known, t));
    return v;
}

static Z3_ast translate_sum(solver *s, term *t)
{
    Z3_ast *parts = heap_alloc((t->count + 1) * sizeof(Z3_ast));
    for (size_t i = 0; i < t->count; i++)
        parts[i] = times(s, t->coef[i], translate(s, t->arg[i]));
    parts[t->count] = number(s, t->value);
    Z3_ast sum = Z3_mk_add(s->z, t->count + 1, parts);
    free((void *)parts);
    return sum;
}

/* The factor that is best thought of as a parameter: the oldest. */
static term *outer_factor(term *product)
{
    term *best = product->arg[0];
    for (size_t i = 1; i < product->count; i++)
        best = product->arg[i]->newest < best->newest ? product->arg[i] : best;
    return best;
}

/* Gives the sign of (a - x) * (b - y), where `product` stands for a * b. */
static Z3_ast corner(solver *s, term *product, wide x, wide y)
{
    term *a = outer_factor(product), *b = monomial_without(product, a);
    Z3_ast sum = minus(s, translate(s, product), times(s, y, translate(s, a)));
    sum = minus(s, sum, times(s, x, translate(s, b)));
    return minus(s, sum, number(s, -wide_mul(x, y)));
}

static void require_envelope(solver *s, term *product)
{
    static const wide useful = (wide)1 << 20;
    term *a = outer_factor(product);
    range x = bounds_of(s->known, a), y = bounds_of(s->known, monomial_without(product, a));
    for (int i = 0; i < 4; i++) {
        wide at_x = i & 1 ? x.hi : x.lo, at_y = i & 2 ? y.hi : y.lo;
        if (wide_abs(at_x) <= useful && wide_abs(at_y) <= useful)
            require(s, has_sign(s, corner(s, product, at_x, at_y), i == 0 || i == 3 ? 1 : -1));
    }
}

static Z3_ast translate_product(solver *s, term *t)
{
    for (size_t i = 0; i < t->count; i++) {
        term *table = t->arg[i];
        if (!term_is_table(table))
            continue;
        term *rest = monomial_without(t, table);
        Z3_ast condition = translate(s, table->arg[0]);
        Z3_ast when_true = translate(s, term_mul(table->arg[1], rest));
        return Z3_mk_ite(s->z, condition, when_true, translate(s, term_mul(table->arg[2], rest)));
    }
    Z3_ast v = variable_for(s, t);
    translate(s, outer_factor(t));
    translate(s, monomial_without(t, outer_factor(t)));
    require_envelope(s, t);
    VEC_PUSH(NULL, s->abstracted, t);
    return v;
}

/* `t` is a quotient; its remainder is smaller than the divisor, and has the dividend's sign. */
static Z3_ast translate_quotient(solver *s, term *t)
{
    Z3_ast v = variable_for(s, t);
    Z3_ast dividend = translate(s, t->arg[0]), divisor = translate(s, t->arg[1]);
    Z3_ast rest = minus(s, dividend, translate(s, term_mul(t, t->arg[1])));
    if (t->op == T_FLOOR_DIV) {
        require_range(s, rest, (range){0, t->arg[1]->value - 1});
        return v;
    }
    for (int sign = -1; sign <= 1; sign += 2) {
        Z3_ast size = times(s, sign, divisor), is_size = Z3_mk_gt(s->z, size, number(s, 0));
        Z3_ast below = Z3_mk_lt(s->z, rest, size);
        require_if(s, is_size, both(s, below, Z3_mk_lt(s->z, times(s, -1, rest), size)));
        Z3_ast dividend_sign = has_sign(s, dividend, sign);
        require_if(s, dividend_sign, has_sign(s, rest, sign));
        require_if(s, both(s, dividend_sign, has_sign(s, divisor, 1)), has_sign(s, v, sign));
    }
    return v;
}

static Z3_ast translate_remainder(solver *s, term *t)
{
    term *quotient = term_node(t->op == T_REM ? T_DIV : T_FLOOR_DIV, 0, t->arg[0], t->arg[1], NULL);
    return translate(s, term_sub(t->arg[0], term_mul(quotient, t->arg[1])));
}

static Z3_ast translate_wrap(solver *s, term *t)
{
    unsigned bits = (unsigned)wide_abs(t->value);
    term *shifted = term_plus(t->arg[0], -range_of_type(bits, t->value < 0).lo);
    term *laps = term_node(T_FLOOR_DIV, 0, shifted, term_const(POW2(bits)), NULL);
    return translate(s, term_sub(t->arg[0], term_scale(laps, POW2(bits))));
}

static Z3_ast translate_read(solver *s, term *t)
{
    Z3_symbol name = Z3_mk_int_symbol(s->z, (int)t->symbol->var->id);
    Z3_func_decl sequence = Z3_mk_func_decl(s->z, name, 1, &s->integers, s->integers);
    Z3_ast index = translate(s, t->arg[0]), element = Z3_mk_app(s->z, sequence, 1, &index);
    require_range(s, element, t->range);
    return element;
}

static Z3_ast translate_bit_and(solver *s, term *t)
{
    Z3_ast v = variable_for(s, t);
    for (size_t i = 0; i < 2; i++)
        require(s, Z3_mk_le(s->z, v, translate(s, t->arg[i])));
    /* Their "or" has no bit above the highest of either. */
    wide largest = MAX(bounds_of(s->known, t->arg[0]).hi, bounds_of(s->known, t->arg[1]).hi),
         ones = 1;
    while (ones < largest)
        ones = 2 * ones + 1;
    require_range(s, minus(s, translate(s, term_add(t->arg[0], t->arg[1])), v), (range){0, ones});
    VEC_PUSH(NULL, s->abstracted, t);
    return v;
}

static Z3_ast translate_new(solver *s, term *t)
{
    Z3_ast arg[3] = {0};
    for (size_t i = 0; (t->op >= T_GE || t->op == T_ITE) && i < t->count; i++)
        arg[i] = translate(s, t->arg[i]);
    switch (t->op) {
    case T_CONST:
    case T_ADDRESS:
    case T_TAG:
        return number(s, t->range.lo);
    case T_SUM:
        return translate_sum(s, t);
    case T_PRODUCT:
        return translate_product(s, t);
    case T_READ:
        return translate_read(s, t);
    case T_ITE:
        return Z3_mk_ite(s->z, arg[0], arg[1], arg[2]);
    case T_WRAP:
        return translate_wrap(s, t);
    case T_DIV:
    case T_FLOOR_DIV:
        return translate_quotient(s, t);
    case T_REM:
    case T_FLOOR_MOD:
        return translate_remainder(s, t);
    case T_BIT_AND:
        return translate_bit_and(s, t);
    case T_GE:
        return has_sign(s, arg[0], 1);
    case T_EQ:
        return Z3_mk_eq(s->z, arg[0], number(s, 0));
    case T_NOT:
        return Z3_mk_not(s->z, arg[0]);
    case T_AND:
        return both(s, arg[0], arg[1]);
    default:
        return variable_for(s, t);
    }
}

static Z3_ast translate(solver *s, term *t)
{
    Z3_ast known = intmap_get(&s->translated, t->id);
    if (!known) {
        known = translate_new(s, t);
        intmap_put(&s->translated, t->id, known);
    }
    return known;
}

static Z3_ast translate_condition(solver *s, term *t)
{
    if (term_is_const(t))
        return t->value ? Z3_mk_true(s->z) : Z3_mk_false(s->z);
    return translate(s, t);
}

void solver_assert(solver *s, term *condition)
{
    require(s, translate_condition(s, condition));
}

void solver_watch(solver *s, term *t)
{
    translate(s, t);
}

void solver_add_lemmas(solver *s, lemmas all)
{
    VEC_EACH (each, all) {
        Z3_ast applies = has_sign(s, translate(s, each->fact), 1),
               factor = translate(s, each->factor);
        Z3_ast product = translate(s, term_mul(each->fact, each->factor));
        range r = bounds_of(s->known, each->factor);
        for (int sign = r.lo >= 0 ? 1 : -1; sign <= 1; sign += 2)
            require_if(s, both(s, applies, has_sign(s, factor, sign)), has_sign(s, product, sign));
    }
}

static wide value_in(solver *s, Z3_model model, term *t)
{
    Z3_ast result = NULL;
    if (term_is_const(t))
        return t->value;
    if (!Z3_model_eval(s->z, model, translate(s, t), true, &result))
        return WIDE_INFINITY;
    if (t->op >= T_GE)
        return Z3_get_bool_value(s->z, result) == Z3_L_TRUE;
    const char *digits = Z3_get_numeral_string(s->z, result);
    wide value = 0;
    for (const char *at = digits + (*digits == '-'); *at && value < WIDE_INFINITY; at++)
        value = value * 10 + (*at - '0');
    return *digits == '-' ? -value : value;
}

wide solver_value(solver *s, term *t)
{
    return value_in(s, s->solution, t);
}

/* If the model has the operation wrong, adds facts that are exact at that point. Appends to `pins`
 * the equations under which the operation is exact. */
static bool refine(solver *s, Z3_model model, term *t, Z3_ast_vector pins, bool pin_all)
{
    term *a = t->op == T_PRODUCT ? outer_factor(t) : t->arg[0];
    term *b = t->op == T_PRODUCT ? monomial_without(t, a) : t->arg[1];
    wide x = value_in(s, model, a), y = value_in(s, model, b);
    bool is_right = value_in(s, model, t) == (t->op == T_PRODUCT ? wide_mul(x, y) : x & y) &&
                    wide_abs(wide_mul(x, y)) < WIDE_INFINITY;
    if ((is_right && !pin_all) || wide_abs(wide_mul(x, y)) >= WIDE_INFINITY)
        return is_right;
    Z3_ast dx = minus(s, translate(s, a), number(s, x)),
           dy = minus(s, translate(s, b), number(s, y));
    Z3_ast zero = number(s, 0), pin = Z3_mk_eq(s->z, dx, zero);
    if (t->op == T_BIT_AND) {
        term *exact = term_bit_and(a, term_const(y), 64);
        pin = Z3_mk_eq(s->z, dy, zero);
        require_if(s, pin, Z3_mk_eq(s->z, translate(s, t), translate(s, exact)));
    } else if (pin_all) {
        require_if(s, pin, Z3_mk_eq(s->z, translate(s, t), times(s, x, translate(s, b))));
    } else {
        Z3_ast gap = corner(s, t, x, y);
        for (int i = 0; i < 4; i++) {
            int sign_x = i & 1 ? 1 : -1, sign_y = i & 2 ? 1 : -1;
            Z3_ast quadrant = both(s, has_sign(s, dx, sign_x), has_sign(s, dy, sign_y));
            require_if(s, quadrant, has_sign(s, gap, sign_x * sign_y));
        }
    }
    if (pin_all)
        Z3_ast_vector_push(s->z, pins, pin);
    return is_right;
}

/* On yes, `*model` is the caller's to release. */
static answer check(solver *s, Z3_ast wish, Z3_model *model)
{
    Z3_solver_push(s->z, s->inner);
    require(s, wish);
    Z3_lbool result = Z3_solver_check(s->z, s->inner);
    if (result == Z3_L_TRUE) {
        *model = Z3_solver_get_model(s->z, s->inner);
        Z3_model_inc_ref(s->z, *model);
    }
    Z3_solver_pop(s->z, s->inner, 1);
    return result == Z3_L_TRUE ? ANSWER_YES : result == Z3_L_FALSE ? ANSWER_NO : ANSWER_UNKNOWN;
}

/* Keeps the model if it is a true solution. */
static bool accept(solver *s, Z3_model model)
{
    bool is_solution = true;
    for (size_t i = 0, count = s->abstracted.count; i < count; i++)
        is_solution &= refine(s, model, s->abstracted.at[i], NULL, false);
    if (is_solution) {
        Z3_model_inc_ref(s->z, model);
        if (s->solution)
            Z3_model_dec_ref(s->z, s->solution);
        s->solution = model;
    }
    return is_solution;
}

/* With each product's outer factor held at its value in the model, the problem is linear. */
static bool solve_pinned(solver *s, Z3_ast wish, Z3_model model)
{
    Z3_ast_vector pins = Z3_mk_ast_vector(s->z);
    Z3_ast_vector_inc_ref(s->z, pins);
    for (size_t i = 0, count = s->abstracted.count; i < count; i++)
        refine(s, model, s->abstracted.at[i], pins, true);
    for (unsigned i = 0; i < Z3_ast_vector_size(s->z, pins); i++)
        wish = both(s, wish, Z3_ast_vector_get(s->z, pins, i));
    Z3_ast_vector_dec_ref(s->z, pins);
    Z3_model pinned;
    if (check(s, wish, &pinned) != ANSWER_YES)
        return false;
    bool found = accept(s, pinned);
    Z3_model_dec_ref(s->z, pinned);
    return found;
}

answer solver_solve(solver *s, term *wish, unsigned rounds)
{
    Z3_ast wanted = translate_condition(s, wish);
    for (unsigned round = 0; round <= rounds; round++) {
        Z3_model model;
        answer outcome = check(s, wanted, &model);
        if (outcome != ANSWER_YES)
            return outcome;
        bool found = accept(s, model) || (round < rounds && solve_pinned(s, wanted, model));
        Z3_model_dec_ref(s->z, model);
        if (found)
            return ANSWER_YES;
    }
    return ANSWER_UNKNOWN;
}
