//! The client for each bucket, as the environment configures it.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use object_store::aws::{AmazonS3Builder, resolve_bucket_region};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::HttpClient;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ClientOptions, CredentialProvider, ObjectStore, RetryConfig};
use pivotry_base::{Cancel, Result, lock};

use super::tasks::{Task, network};
use crate::remote::{Access, Url};

/// How long a machine has to name its own role. Outside a cloud, nothing answers.
const ROLE_PATIENCE: Duration = Duration::from_secs(2);

/// After this, a client is made anew, so that a long-lived process finds credentials that have appeared.
const CLIENT_LIFE: Duration = Duration::from_secs(600);

/// How long a server may be silent in a download, and how long one request of an upload may take.
pub(super) const SILENCE: Duration = Duration::from_secs(30);
const UPLOAD_TIME: Duration = Duration::from_secs(900);

/// The names that the services' own tools use, and those that the library knows.
const ALIASES: [(&str, &str); 4] = [
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT"),
    ("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
    ("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
    ("IDENTITY_ENDPOINT", "AZURE_IDENTITY_ENDPOINT"),
];

/// The clients that a process has made.
#[derive(Default)]
pub(super) struct Clients {
    buckets: Mutex<HashMap<(String, Settings), (Instant, Client)>>,
    /// By the credentials that they send.
    pub(super) web: Mutex<HashMap<Option<String>, HttpClient>>,
}

pub(super) trait BucketStore: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> BucketStore for T {}

#[derive(Clone)]
pub(super) struct Client {
    pub(super) store: Arc<dyn BucketStore>,
    /// No credentials were found, so requests go unsigned.
    pub(super) is_anonymous: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Provider {
    Amazon,
    Google,
    Azure,
}

impl Provider {
    pub(super) fn of(url: Url) -> Self {
        match url.scheme {
            "gs" => Self::Google,
            "az" => Self::Azure,
            _ => Self::Amazon,
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Amazon => "AWS_",
            Self::Google => "GOOGLE_",
            Self::Azure => "AZURE_",
        }
    }

    /// The variables with the usual credentials, for a message.
    pub(super) fn credentials(self) -> &'static str {
        match self {
            Self::Amazon => "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and any AWS_SESSION_TOKEN",
            Self::Google => "GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_SERVICE_ACCOUNT_KEY",
            Self::Azure => {
                "AZURE_STORAGE_ACCOUNT_NAME, and AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN"
            }
        }
    }

    /// The variables that say where the service is, for a message.
    pub(super) fn endpoint(self) -> &'static str {
        match self {
            Self::Amazon => "AWS_REGION and any AWS_ENDPOINT_URL",
            Self::Google => "any GOOGLE_BASE_URL",
            Self::Azure => "AZURE_STORAGE_ACCOUNT_NAME and any AZURE_STORAGE_ENDPOINT",
        }
    }
}

/// A provider's environment variables, with our defaults.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    pub(super) provider: Provider,
    /// By their names without the provider's prefix.
    values: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn from_environment(provider: Provider, access: Access) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
            let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(&*name, |alias| alias.1);
            let name = name.strip_prefix(provider.prefix())?.to_owned();
            (!value.is_empty()).then_some((name, value))
        });
        let mut settings = Self { provider, values: variables.collect() };
        let seconds = |time: Duration| format!("{}s", time.as_secs());
        settings.set_default("TIMEOUT", seconds(UPLOAD_TIME));
        // The time of sending a body counts as silence.
        if access == Access::Read {
            settings.set_default("READ_TIMEOUT", seconds(SILENCE));
        }
        if settings.endpoint().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            settings.set_default("ALLOW_HTTP", "true".to_owned());
        }
        settings
    }

    fn set_default(&mut self, name: &str, value: String) {
        self.values.entry(name.to_owned()).or_insert(value);
    }

    fn endpoint(&self) -> Option<&String> {
        let names = ["ENDPOINT_URL_S3", "STORAGE_ENDPOINT", "ENDPOINT_URL", "ENDPOINT", "BASE_URL"];
        names.iter().find_map(|&name| self.values.get(name))
    }

    fn has_any(&self, parts: &[&str]) -> bool {
        self.values.keys().any(|name| parts.iter().any(|part| name.contains(part)))
    }

    fn is_on(&self, name: &str) -> bool {
        let value = self.values.get(name).map(|value| value.to_ascii_lowercase());
        matches!(value.as_deref(), Some("1" | "true" | "on" | "yes" | "y"))
    }

    /// Whether the user has asked for requests without credentials.
    pub(super) fn is_unsigned(&self) -> bool {
        self.is_on("SKIP_SIGNATURE")
    }

    /// The values that no message may show.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &String> {
        let is_secret = |name: &str| ["KEY", "SECRET", "TOKEN"].iter().any(|s| name.contains(s));
        self.values.iter().filter(move |(name, _)| is_secret(name)).map(|(_, value)| value)
    }

    /// Whether the user has said which credentials to use. Those are never passed over.
    fn names_credentials(&self) -> bool {
        let login = std::env::home_dir()
            .map(|home| home.join(".config/gcloud/application_default_credentials.json"));
        self.has_any(&["ACCESS_KEY", "ACCOUNT_KEY", "SAS", "SECRET", "TOKEN", "CREDENTIAL"])
            || self.has_any(&["SERVICE_ACCOUNT", "CLIENT_ID", "AZURE_CLI", "EMULATOR"])
            || self.provider == Provider::Google && login.is_some_and(|login| login.exists())
    }

    fn applied<B, K: FromStr>(&self, builder: B, set: fn(B, K, String) -> B) -> B {
        self.values.iter().fold(builder, |builder, (name, value)| {
            match format!("{}{name}", self.provider.prefix()).to_ascii_lowercase().parse() {
                Ok(key) => set(builder, key, value.clone()),
                Err(_) => builder,
            }
        })
    }
}

/// The library's ten retries within three minutes, with pauses short enough that a wrong address shows soon.
pub(super) fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..BackoffConfig::default() };
    RetryConfig { backoff, ..RetryConfig::default() }
}

impl Client {
    pub(super) fn of(
        bucket: &str,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<object_store::Result<Self>> {
        let mut made = lock(&network()?.clients.buckets);
        made.retain(|_, (since, _)| since.elapsed() < CLIENT_LIFE);
        let key = (bucket.to_owned(), settings.clone());
        if let Some((_, client)) = made.get(&key) {
            return Ok(Ok(client.clone()));
        }
        let client = Task::start(Self::new(key.0.clone(), key.1.clone()))?.wait(cancel)?;
        Ok(client.inspect(|client| _ = made.insert(key, (Instant::now(), client.clone()))))
    }

    async fn new(bucket: String, mut settings: Settings) -> object_store::Result<Self> {
        if settings.provider == Provider::Amazon
            && settings.endpoint().is_none()
            && !settings.has_any(&["REGION"])
            && let Ok(region) = resolve_bucket_region(&bucket, &ClientOptions::new()).await
        {
            settings.set_default("REGION", region);
        }
        let is_named = settings.names_credentials();
        if !settings.is_unsigned() && (is_named || !settings.is_on("EC2_METADATA_DISABLED")) {
            let (store, has_role) = build(&bucket, &settings, !is_named).await?;
            if is_named || has_role {
                return Ok(Self { store, is_anonymous: false });
            }
        }
        settings.values.insert("SKIP_SIGNATURE".to_owned(), "true".to_owned());
        Ok(Self { store: build(&bucket, &settings, false).await?.0, is_anonymous: true })
    }
}

/// A store, and whether the machine has a role for it, if that is to be asked.
async fn build(
    bucket: &str,
    settings: &Settings,
    asks_role: bool,
) -> object_store::Result<(Arc<dyn BucketStore>, bool)> {
    Ok(match settings.provider {
        Provider::Amazon => {
            let builder = settings.applied(AmazonS3Builder::new(), AmazonS3Builder::with_config);
            let store = builder.with_bucket_name(bucket).with_retry(retries()).build()?;
            let has_role = asks_role && answers(store.credentials().as_ref()).await;
            (Arc::new(store), has_role)
        }
        Provider::Google => {
            let builder = GoogleCloudStorageBuilder::new();
            let builder = settings.applied(builder, GoogleCloudStorageBuilder::with_config);
            let store = builder.with_bucket_name(bucket).with_retry(retries()).build()?;
            let has_role = asks_role && answers(store.credentials().as_ref()).await;
            (Arc::new(store), has_role)
        }
        Provider::Azure => {
            let builder = MicrosoftAzureBuilder::new();
            let builder = settings.applied(builder, MicrosoftAzureBuilder::with_config);
            let store = builder.with_container_name(bucket).with_retry(retries()).build()?;
            let has_role = asks_role && answers(store.credentials().as_ref()).await;
            (Arc::new(store), has_role)
        }
    })
}

async fn answers<T>(provider: &dyn CredentialProvider<Credential = T>) -> bool {
    matches!(tokio::time::timeout(ROLE_PATIENCE, provider.get_credential()).await, Ok(Ok(_)))
}
