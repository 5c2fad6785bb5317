// Threads that intern at once get one name for each text. The end-to-end tests also run this under ThreadSanitizer.
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/unit/unit.h"

#include "base/names.h"

// Enough names that each shard's table is outgrown several times.
enum { NAME_COUNT = 6000, THREADS = 4, LONGEST_TEXT = 32 };

// Takes turns among the three ways to ask. Null if what comes back is not the name that was asked for.
static const struct name *intern(struct name_pool *pool, size_t number)
{
    char text[LONGEST_TEXT];
    size_t length = (size_t)snprintf(text, sizeof text, "%zu", number);
    const struct name *name = NULL;
    bool is_hash = number % 3 == 0;
    if (is_hash)
        name = name_intern_hash(pool, number);
    else if (number % 3 == 1)
        name = name_intern(pool, text, length);
    else
        names_intern(pool, &(struct name_request){{(const uint8_t *)text, length}, &name}, 1);
    bool is_right = name->is_hash == is_hash && name->length == length && strcmp(name->text, text) == 0 &&
                    name->guid == (is_hash ? number : name_guid(text, length));
    return is_right ? name : NULL;
}

static void check_and_destroy(struct name_pool *pool, const struct name *found[THREADS][NAME_COUNT])
{
    bool is_taken[NAME_COUNT] = {0};
    assert_int_equal(name_pool_size(pool), NAME_COUNT);
    for (size_t number = 0; number < NAME_COUNT; number++) {
        const struct name *name = intern(pool, number);
        assert_true(name && name->id < NAME_COUNT && !is_taken[name->id]);
        is_taken[name->id] = true;
        for (size_t thread = 0; thread < THREADS; thread++)
            assert_ptr_equal(found[thread][number], name);
    }
    name_pool_destroy(pool);
}

static void racing_threads_get_the_same_names(void **unused)
{
    (void)unused;
    static const struct name *found[THREADS][NAME_COUNT];
    struct name_pool *pool = name_pool_create();
#pragma omp parallel for num_threads(THREADS)
    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t number = 0; number < NAME_COUNT; number++)
            found[thread][number] = intern(pool, number);
    check_and_destroy(pool, found);
}

// The readers stay behind the one writer, so they take no lock, and a relaxed counter orders nothing. Whatever the
// timing, only the pool's own ordering then keeps the sanitizer from seeing a race.
static void a_name_is_whole_when_it_is_found_without_a_lock(void **unused)
{
    (void)unused;
    static const struct name *found[THREADS][NAME_COUNT];
    struct name_pool *pool = name_pool_create();
    atomic_size_t added = 0;
#pragma omp parallel for num_threads(THREADS)
    for (size_t thread = 0; thread < THREADS; thread++) {
        bool is_writer = thread == 0;
        for (size_t number = 0; number < NAME_COUNT; number++) {
            while (!is_writer && atomic_load_explicit(&added, memory_order_relaxed) <= number)
                sched_yield();
            found[thread][number] = intern(pool, number);
            if (is_writer)
                atomic_store_explicit(&added, number + 1, memory_order_relaxed);
        }
    }
    check_and_destroy(pool, found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(racing_threads_get_the_same_names),
                                       cmocka_unit_test(a_name_is_whole_when_it_is_found_without_a_lock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
