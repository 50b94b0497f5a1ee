/* A process's place in a parallel job, as its launcher's variables give it. */
#include "channel/rank.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>

static bool read_number(const char *variable, uint32_t *out)
{
    const char *text = variable ? getenv(variable) : NULL;
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    unsigned long n = strtoul(text, &end, 10);
    *out = n;
    return !*end && n <= INT32_MAX;
}

job_place job_place_from_environment(void)
{
    /* The inner launcher first: srun starts mpirun or torchrun, not the reverse. A count must be
     * there too, since RANK is a common name and a batch script has SLURM_PROCID without a step. */
    static const struct {
        const char *rank, *count;
    } launchers[] = {
        {"RANK", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
        {"PMIX_RANK", NULL},
        {"PALS_RANKID", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        job_place place = {true};
        if (read_number(launchers[i].rank, &place.rank) &&
            (!launchers[i].count || read_number(launchers[i].count, &place.rank_count)))
            return place;
    }
    return (job_place){0};
}
