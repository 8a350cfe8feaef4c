// What a task meets that runs in a container's image. The image has the job's libraries and files,
// and only the host can show whether the node is sound.
#pragma once

#include "launch/answer/answer.h"

namespace ibp {

// Whether libibverbs or a provider is missing.
bool lacks_software(const Answer& answer);
Answer without_software(Answer host);

// If not, the image's answer is all that there is to know.
bool calls_for_the_host(const Answer& image);

// Not if its probe crashed or was late, unless only the image could have reached a hung driver.
bool is_conclusive(const Answer& image, const Answer& host);

// For an image that could not be checked. `variables` are the job's, as NAME=VALUE.
Answer for_unseen_image(Answer host, const Strings& variables);

// `host` is the image's own answer where that does not call for the host's.
Answer for_image(const Answer& image, const Answer& host, const Plan& plan, bool several_nodes);

}  // namespace ibp
