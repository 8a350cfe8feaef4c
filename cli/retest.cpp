// `retest`, its ranks, and `fabric --jobid`, as far as root takes part in them.

#include "jobs/retest.h"

#include "commands.h"
#include "jobs/exit_hook.h"
#include "limits/origin.h"
#include "os/privilege.h"
#include "os/syslog.h"
#include "probe/privileged/history_file.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

Deadline for_the_controller() { return Deadline(Milliseconds(15'000)); }

// Two pairs at most, since a peer may turn out to be unsound. A busy node serves only for want of
// idle ones, and where that costs its job next to nothing.
std::vector<Strings> peers_to_try(const std::string& node, const Listing& listing,
                                  const Options& options) {
    if (!options.peers.empty()) {
        return {filtered(hosts_in(options.peers), [&](auto& peer) { return peer != node; })};
    }
    const Strings peers =
        nearest_peers(node, listing, 4, [](const std::string&, bool idle) { return idle; });
    if (peers.size() < 2 && !options.bandwidth && !site_has_own_prolog(for_the_controller())) {
        return {nearest_peers(node, listing, 2, [](const std::string&, bool) { return true; })};
    }
    if (peers.size() <= 2) return {peers};
    return {{peers[0], peers[1]}, {peers.end() - 2, peers.end()}};
}

// The test has taken a while, and the node may have been given another reason.
std::pair<ExitCode, std::string> resume(const std::string& node, bool was_ours) {
    const Listing listing = list_nodes(ask_slurm, node, true, for_the_controller());
    if (!listing.error.empty()) return {exit_unknown, ", but is not resumed: " + listing.error};
    const NodeState& own = listing.own.front();
    if (!own.out_of_service) return {exit_pass, ", and is in service"};
    if (!was_ours || !own.drained_by_us()) {
        return {exit_pass,
                ", and stays out of service for the reason '" + excerpt(own.reason) + "'"};
    }
    // RESUME would also call off a reboot.
    const ChildResult resumed = ask_slurm(update_node(node, "UNDRAIN"), for_the_controller());
    if (resumed.ok()) return {exit_pass, ", and is resumed"};
    return {exit_unknown, ", but is not resumed: scontrol failed: " + complaint_of(resumed)};
}

std::pair<ExitCode, std::string> retest_node(const std::string& node, const Options& options,
                                             const Strings& flags, const Settings& settings) {
    const Listing listing = list_nodes(ask_slurm, node, false, for_the_controller());
    if (!listing.error.empty()) return {exit_unknown, "was not tested: " + listing.error};
    const NodeState& own = listing.own.front();
    if (!is_up(own)) return {exit_unknown, "was not tested: its state is " + excerpt(own.state)};
    const bool resumes = options.resume && own.drained_by_us();
    const Milliseconds slack = options.bandwidth ? std::chrono::minutes(10) : time_to_start_ranks;
    RetestOutcome outcome{{Look::doubtful, "no node can be its peer; name two with --peers"}};
    for (const Strings& peers : peers_to_try(node, listing, options)) {
        if (peers.empty() || outcome.look.kind != Look::doubtful) break;
        outcome = run_retest({node, peers, resumes ? "resume" : "test", flags},
                             Deadline(settings.timeout + settings.fabric_timeout + slack));
    }
    write_all(STDOUT_FILENO, outcome.report);
    const Look& look = outcome.look;
    if (look.kind == Look::unfit) return {exit_failure, "fails [" + look.fault + "]"};
    if (look.kind == Look::doubtful) {
        return {exit_unknown, "is not proven sound [" + look.fault + "]"};
    }
    if (!options.resume) return {exit_pass, "passes"};
    const auto [code, account] = resume(node, resumes);
    return {code, "passes" + account};
}

}  // namespace

int retest_command(const Options& options) {
    Strings nodes = hosts_in(join(options.operands, ","));
    if (options.drained ? !options.operands.empty() : nodes.empty()) {
        return complain("retest takes either nodes, such as n[3-4], or --drained");
    }
    if (!options.peers.empty() && hosts_in(options.peers).empty()) {
        return complain("--peers takes a list such as n[1-2]");
    }
    if (geteuid() != 0) return complain("retest is for root only");
    const auto configuration = load_or_complain(sources_of(options), options, true);
    if (!configuration) return exit_usage;
    const Strings flags = flags_for_ranks(options);
    prepare_to_drain("", Milliseconds(0));
    if (options.drained) {
        const Listing listing = list_nodes(ask_slurm, "", false, for_the_controller());
        if (listing.all.empty()) return complain(listing.error, exit_unknown);
        for (const NodeState& state : listing.all) {
            for (const std::string& node : hosts_in(state.drained_by_us() ? state.nodes : "")) {
                add_once(nodes, node);
            }
        }
    }
    ExitCode worst = exit_pass;
    for (const std::string& node : nodes) {
        const auto [code, account] = retest_node(node, options, flags, configuration->settings);
        const std::string sentence = "retest: " + printable(node) + " " + account;
        send_to_syslog({sentence, code != exit_pass});
        write_all(options.format == "json" ? STDERR_FILENO : STDOUT_FILENO,
                  "ib-preflight: " + sentence + "\n");
        if (code != exit_pass && worst != exit_failure) worst = code;
    }
    return worst;
}

int retest_rank_command(const Options& options) {
    const Strings purpose_and_node = split(options.for_retest, ':');
    const std::string& purpose = purpose_and_node.front();
    const auto configuration = load_or_complain(sources_of(options), options, false);
    if (geteuid() != 0 || !configuration) return exit_usage;
    const Settings& settings = configuration->settings;
    const bool is_peer = purpose_and_node.back() != node_name();
    if (is_peer || purpose == "alarm") raise_own_limits(settings, true);
    if (is_peer) {
        become(settings.health_user, "");
        return rank_of_retest(options, *configuration, std::nullopt);
    }
    SubjectOfRetest subject{"OK", "", purpose == "resume"};
    if (purpose != "alarm") {
        Request request{{*configuration}, {}, {"", "", "", node_name()}};
        request.inspection = Inspection{"health", "line", host_name(), false, true, false, true};
        request.inspection->without_last_retest = true;
        const Reply own = inspect(request, settings.health_user, true);
        subject.own_line = own.first_line().empty() ? "UNKNOWN: " + own.fault() : own.first_line();
        // The next job that blames this node need not wait for its retest.
        unlink(retest_lock_path);
    }
    const HistoryFile file(settings.state_dir, settings.timeout / 4, last_retest_name);
    subject.last_retest = file.text();
    Child rank([&] {
        become(settings.health_user, "");
        die_with_parent();
        rank_of_retest(options, *configuration, subject);
    });
    // The caller's srun keeps the deadline.
    const Deadline patience(std::chrono::hours(1));
    const std::string record = rank.channel.read_line(patience).value_or("");
    const std::string error = record.empty() ? "" : file.save(printable(record) + "\n");
    if (!error.empty()) send_to_syslog({"retest: its verdict was not kept: " + error, true});
    if (const auto verdict = rank.channel.read_line(patience)) {
        // A pass that is not kept would leave `health` failing, or a resume uncounted.
        const bool stands = error.empty() || !starts_with(*verdict, "OK");
        write_all(STDOUT_FILENO,
                  verdict_mark + printable(stands ? *verdict : "UNKNOWN: " + error) + "\n");
    }
    rank.finish(patience);
    return exit_pass;
}

int job_test_command(const Options& options) {
    const auto configuration = load_or_complain(sources_of(options), options, false);
    if (!configuration) return exit_usage;
    const std::string id = options.jobid.value_or("");
    const ChildResult jobs =
        ask_slurm({"squeue", "-ah", "-t", "running", "--jobs=" + id, "-o", "%A %U %G %u"},
                  for_the_controller());
    Strings job;
    // The id of an array's last task, and of a heterogeneous job's leader, also lists the others.
    for (const std::string& line : nonempty_pieces(printable_lines(jobs.output), '\n')) {
        if (job.empty() || starts_with(line, id + " ")) job = split(line, ' ');
    }
    const auto uid = job.size() == 4 ? to_number<uid_t>(job[1]) : std::nullopt;
    if (!uid) {
        return complain("job " + excerpt(id) + " is not running" +
                            (jobs.ok() ? "" : " (" + complaint_of(jobs) + ")"),
                        exit_unknown);
    }
    if (geteuid() != 0 && geteuid() != *uid) {
        return complain("--jobid is for the job's owner, and for root");
    }
    const Strings flags = flags_for_ranks(options);
    if (geteuid() != *uid) {
        unsetenv("SLURM_JWT");
        act_for_owner(*uid, to_number<gid_t>(job[2]).value_or(nobody_id));
    }
    return test_job_as_owner(
        {{*configuration, configuration->settings.mode}, {}, {job[0], "job", job[3], ""}}, options,
        flags);
}

}  // namespace ibp
