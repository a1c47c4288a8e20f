CREATE TABLE `audit` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`at` integer NOT NULL,
	`action` text NOT NULL,
	`user_id` text,
	`user_name` text,
	`terminal_id` text,
	`reader_id` text,
	`detail` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `audit_at` ON `audit` (`at`);--> statement-breakpoint
CREATE INDEX `audit_terminal` ON `audit` (`terminal_id`);--> statement-breakpoint
CREATE INDEX `audit_reader` ON `audit` (`reader_id`);--> statement-breakpoint
CREATE TABLE `credentials` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`kind` text NOT NULL,
	`secret_hash` text,
	`link_hash` text,
	`user_id` text NOT NULL,
	`scope` text DEFAULT 'full' NOT NULL,
	`project_id` text,
	`terminal_id` text,
	`host_id` text,
	`last_used_at` integer,
	`expires_at` integer,
	FOREIGN KEY (`user_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action,
	FOREIGN KEY (`project_id`) REFERENCES `projects`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`terminal_id`) REFERENCES `terminals`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`host_id`) REFERENCES `hosts`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `credentials_id_unique` ON `credentials` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `credentials_secretHash_unique` ON `credentials` (`secret_hash`);--> statement-breakpoint
CREATE UNIQUE INDEX `credentials_linkHash_unique` ON `credentials` (`link_hash`);--> statement-breakpoint
CREATE INDEX `credentials_user` ON `credentials` (`user_id`);--> statement-breakpoint
CREATE INDEX `credentials_terminal` ON `credentials` (`terminal_id`);--> statement-breakpoint
CREATE TABLE `hosts` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`owner_id` text NOT NULL,
	`joined_at` integer,
	`removed_at` integer,
	FOREIGN KEY (`owner_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `hosts_id_unique` ON `hosts` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `hosts_name` ON `hosts` (`name`) WHERE removed_at is null;--> statement-breakpoint
CREATE TABLE `projects` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`host_id` text NOT NULL,
	`path` text NOT NULL,
	`verdict` text NOT NULL,
	`manifest_hash` text NOT NULL,
	`files` text NOT NULL,
	FOREIGN KEY (`host_id`) REFERENCES `hosts`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `projects_id_unique` ON `projects` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `projects_path` ON `projects` (`host_id`,`path`);--> statement-breakpoint
CREATE TABLE `terminals` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`named` integer NOT NULL,
	`kind` text NOT NULL,
	`target` text,
	`host_id` text NOT NULL,
	`project_id` text,
	`worktree_id` text,
	`branch` text,
	`owner_id` text NOT NULL,
	`sharing` text DEFAULT 'private' NOT NULL,
	`keep` integer NOT NULL,
	`cwd` text NOT NULL,
	`shell` text,
	`pid` integer,
	`cols` integer NOT NULL,
	`rows` integer NOT NULL,
	`state` text NOT NULL,
	`exit_code` integer,
	`signal` text,
	`output_bytes` integer DEFAULT 0 NOT NULL,
	`ended_at` integer,
	FOREIGN KEY (`host_id`) REFERENCES `hosts`(`id`) ON UPDATE no action ON DELETE no action,
	FOREIGN KEY (`project_id`) REFERENCES `projects`(`id`) ON UPDATE no action ON DELETE set null,
	FOREIGN KEY (`owner_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE UNIQUE INDEX `terminals_id_unique` ON `terminals` (`id`);--> statement-breakpoint
CREATE INDEX `terminals_name` ON `terminals` (`name`);--> statement-breakpoint
CREATE INDEX `terminals_state` ON `terminals` (`state`);--> statement-breakpoint
CREATE INDEX `terminals_owner` ON `terminals` (`owner_id`);--> statement-breakpoint
CREATE INDEX `terminals_project` ON `terminals` (`project_id`);--> statement-breakpoint
CREATE INDEX `terminals_sharing` ON `terminals` (`sharing`);--> statement-breakpoint
CREATE INDEX `terminals_kind` ON `terminals` (`kind`);--> statement-breakpoint
CREATE INDEX `terminals_host` ON `terminals` (`host_id`);--> statement-breakpoint
CREATE INDEX `terminals_ended` ON `terminals` (`ended_at`);--> statement-breakpoint
CREATE TABLE `users` (
	`seq` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`created_at` integer NOT NULL,
	`role` text NOT NULL,
	`removed_at` integer
);
--> statement-breakpoint
CREATE UNIQUE INDEX `users_id_unique` ON `users` (`id`);--> statement-breakpoint
CREATE UNIQUE INDEX `users_name` ON `users` (`name`) WHERE removed_at is null;